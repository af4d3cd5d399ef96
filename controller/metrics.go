package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const scrapeTimeout = 5 * time.Second

func perExport(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("crdpm_"+name, help, append([]string{"export"}, labels...), nil)
}

var (
	installedMetric   = perExport("installed_release", "The release that is installed, as labels.", "version", "channel")
	conditionMetric   = perExport("condition", "The conditions of the CrdExtension, as labels.", "type", "status", "reason")
	unsatisfiedMetric = perExport("unsatisfied_requirements", "The number of APIRequirements that are not ready.")
	blockedMetric     = perExport("upgrade_blocked", "1 if a finding blocks a release that would otherwise be selected.")
	migratedMetric    = perExport("migration_objects_done", "The objects that a running migration has been through.", "crd")
	migratingMetric   = perExport("migration_objects", "The objects that a running migration has to go through, as far as is known.", "crd")

	fleetReleaseMetric   = perExport("fleet_release", "The release that the APIDeployment rolls out, as labels.", "version", "channel")
	fleetConditionMetric = perExport("fleet_condition", "The conditions of the APIDeployment, as labels.", "type", "status", "reason")
	fleetMembersMetric   = perExport("fleet_members", "The number of the APIDeployment's members.", "wave", "state")
)

func newRegistryErrors() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "crdpm_registry_errors_total",
		Help: "The runs that failed to read a source.",
	}, []string{"export"})
}

// A collector reads its gauges off the objects' status at each scrape, so that
// they agree with it, and no series outlives its object.
type collector struct {
	*reconciler
	hub *hub
	// elected is closed once this replica leads. The others report nothing, so that sums hold.
	elected <-chan struct{}
}

func (c collector) Describe(descs chan<- *prometheus.Desc) {
	c.registryErrors.Describe(descs)
	for _, desc := range []*prometheus.Desc{fleetReleaseMetric, fleetConditionMetric, fleetMembersMetric} {
		descs <- desc
	}
	for _, desc := range []*prometheus.Desc{installedMetric, conditionMetric, unsatisfiedMetric, blockedMetric, migratedMetric, migratingMetric} {
		descs <- desc
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	select {
	case <-c.elected:
	default:
		return
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var requirements v1alpha1.APIRequirementList
	objects, err := c.extensions(ctx)
	if err := cmp.Or(err, c.client.List(ctx, &requirements, client.UnsafeDisableDeepCopy)); err != nil {
		metrics <- prometheus.NewInvalidMetric(installedMetric, err)
		return
	}
	objects.Requirements = requirements.Items
	for _, e := range objects.Extensions {
		if e.Status.Version != "" {
			gauge(installedMetric, 1, e.Name, e.Status.Version, e.Status.Channel)
		}
		for _, condition := range e.Status.Conditions {
			gauge(conditionMetric, 1, e.Name, condition.Type, string(condition.Status), condition.Reason)
		}
		blocked := 0
		if slices.ContainsFunc(e.Status.Findings, func(f v1alpha1.Finding) bool { return f.Blocking }) {
			blocked = 1
		}
		gauge(blockedMetric, blocked, e.Name)
		for _, p := range c.migrations.progressOf(e.Name) {
			gauge(migratedMetric, p.Done, e.Name, p.CRD)
			gauge(migratingMetric, p.Total, e.Name, p.CRD)
		}
	}
	for export, count := range unsatisfied(objects) {
		gauge(unsatisfiedMetric, count, export)
	}
	for export, status := range c.hub.statuses() {
		measureRollout(export, status, gauge)
	}
	c.registryErrors.Collect(metrics)
}

func measureRollout(export string, status v1alpha1.APIDeploymentStatus, gauge func(*prometheus.Desc, int, ...string)) {
	if status.Version != "" {
		gauge(fleetReleaseMetric, 1, export, status.Version, status.Channel)
	}
	for _, condition := range status.Conditions {
		gauge(fleetConditionMetric, 1, export, condition.Type, string(condition.Status), condition.Reason)
	}
	counts := map[[2]string]int{}
	for _, m := range status.Members {
		counts[[2]string{m.Wave, string(m.State)}]++
	}
	for labels, count := range counts {
		gauge(fleetMembersMetric, count, export, labels[0], labels[1])
	}
}

// unsatisfied counts by export. Those without a CrdExtension share the name "",
// since whoever may create a requirement could make up any number of them.
func unsatisfied(objects cluster.Objects) map[string]int {
	counts := map[string]int{"": 0}
	for _, e := range objects.Extensions {
		counts[e.Name] = 0
	}
	for i := range objects.Requirements {
		r := &objects.Requirements[i]
		if meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionReady) {
			continue
		}
		if _, known := counts[r.Spec.Export]; known {
			counts[r.Spec.Export]++
		} else {
			counts[""]++
		}
	}
	return counts
}
