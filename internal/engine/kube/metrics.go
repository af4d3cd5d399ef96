package kube

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// The metrics that tell of watches.
const (
	openRequests  = "apiserver_longrunning_requests"
	endedRequests = "apiserver_request_total"
	eventsSent    = "apiserver_watch_events_sizes_count"
	bytesSent     = "apiserver_watch_events_sizes_sum"
	processStart  = "process_start_time_seconds"
)

// Watches is what API servers have counted of those on one version of one resource.
type Watches struct {
	// Cluster, Namespace and Single are the open ones, by what each of them watches.
	Cluster, Namespace, Single int
	// Ended, Events and Bytes only grow while a server runs.
	Ended, Events, Bytes int
}

// Open returns how many there are now.
func (w Watches) Open() int { return w.Cluster + w.Namespace + w.Single }

func (w Watches) plus(o Watches) Watches {
	return Watches{w.Cluster + o.Cluster, w.Namespace + o.Namespace, w.Single + o.Single, w.Ended + o.Ended, w.Events + o.Events, w.Bytes + o.Bytes}
}

// A Sample is one reading of the metrics of some API servers, added up.
type Sample struct {
	Watches map[runtimeschema.GroupVersionResource]Watches
	// Started is when the youngest of them did. No two servers have the same.
	Started time.Time
}

// Of returns the watches on one version of a CRD.
func (s *Sample) Of(c *live.CRD, version string) Watches {
	in := runtimeschema.GroupVersion{Group: c.Spec.Group, Version: version}
	// Before Kubernetes 1.34, events are counted by kind.
	return s.Watches[in.WithResource(c.Spec.Names.Plural)].plus(s.Watches[in.WithResource("kind "+c.Spec.Names.Kind)])
}

func (s *Sample) add(o *Sample) {
	for resource, w := range o.Watches {
		s.Watches[resource] = s.Watches[resource].plus(w)
	}
	if o.Started.After(s.Started) {
		s.Started = o.Started
	}
}

// scrape reads the metrics of whichever API server a client leads to.
func scrape(ctx context.Context, client rest.Interface) (*Sample, error) {
	body, err := client.Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	families, err := parseMetrics(body)
	if err != nil {
		return nil, fmt.Errorf("reading /metrics: %w", err)
	}
	// An API server watches itself, so silence means that the metric is turned off.
	if families[openRequests] == nil {
		return nil, errors.New("/metrics lacks " + openRequests)
	}
	s := &Sample{Watches: map[runtimeschema.GroupVersionResource]Watches{}}
	for name, family := range families {
		for _, metric := range family.Metric {
			s.note(name, metric)
		}
	}
	return s, nil
}

// parseMetrics parses only the lines that are needed, of what may be tens of megabytes.
func parseMetrics(r io.Reader) (map[string]*dto.MetricFamily, error) {
	var needed bytes.Buffer
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		switch line := lines.Bytes(); string(line[:max(bytes.IndexAny(line, "{ "), 0)]) {
		case openRequests, endedRequests, eventsSent, bytesSent, processStart:
			fmt.Fprintf(&needed, "%s\n", line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&needed)
	return families, cmp.Or(lines.Err(), err)
}

func (s *Sample) note(name string, metric *dto.Metric) {
	label := map[string]string{}
	for _, pair := range metric.Label {
		label[pair.GetName()] = pair.GetValue()
	}
	var w Watches
	switch value := metric.Untyped.GetValue(); {
	case name == processStart:
		s.Started = time.UnixMilli(int64(value * 1000))
	case name == eventsSent:
		w.Events = int(value)
	case name == bytesSent:
		w.Bytes = int(value)
	// A watch by the old path /watch/ has the verb LIST or GET while it is open. No other request for objects runs long.
	case label["verb"] != "WATCH" && (name != openRequests || label["subresource"] != ""):
	case name == endedRequests:
		w.Ended = int(value)
	case label["scope"] == "cluster":
		w.Cluster = int(value)
	case label["scope"] == "namespace":
		w.Namespace = int(value)
	default:
		w.Single = int(value)
	}
	of := runtimeschema.GroupVersionResource{Group: label["group"], Version: label["version"], Resource: cmp.Or(label["resource"], "kind "+label["kind"])}
	s.Watches[of] = s.Watches[of].plus(w)
}
