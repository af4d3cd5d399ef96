package controller

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	firstMigrationRetry = 2 * time.Second
	lastMigrationRetry  = 10 * time.Minute
)

// migrations run in the background, one for each export, so that a long one holds up nothing.
type migrations struct {
	engine     *cluster.Engine
	deployment Deployment
	// ended tells the controller to look at an export again.
	ended chan event.GenericEvent

	mu   sync.Mutex
	runs map[string]*migrationRun
}

type migrationRun struct {
	// generation is the CrdExtension's. A new one may accept what this run could not.
	generation int64
	stop       context.CancelFunc
	// failure is why the last attempt did not finish. It is zero during the first.
	failure verdict
	// progress is by CRD.
	progress map[string]cluster.Progress
}

func newMigrations(engine *cluster.Engine, deployment Deployment) *migrations {
	return &migrations{engine: engine, deployment: deployment, ended: make(chan event.GenericEvent), runs: map[string]*migrationRun{}}
}

// stop ends the run of an export, if it has one.
func (m *migrations) stop(export string) { m.stopOutdated(export, nil) }

// stopOutdated ends the run of an export, unless it was started for the spec that current has.
func (m *migrations) stopOutdated(export string, current *v1alpha1.CrdExtension) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if run := m.runs[export]; run != nil && (current == nil || current.Generation != run.generation) {
		run.stop()
		delete(m.runs, export)
	}
}

func (m *migrations) progressOf(export string) []cluster.Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	if run := m.runs[export]; run != nil {
		return slices.Collect(maps.Values(run.progress))
	}
	return nil
}

// pursue sees to it that what is due is under way, and tells how that stands.
// The run lasts as long as ctx, which for a reconciliation is the controller's.
func (m *migrations) pursue(ctx context.Context, extension *v1alpha1.CrdExtension, due []plan.Migration) verdict {
	if len(due) == 0 {
		m.stop(extension.Name)
		return verdict{reasonMigrated, "no object depends on an older API version"}
	}
	m.stopOutdated(extension.Name, extension)
	m.mu.Lock()
	defer m.mu.Unlock()
	run := m.runs[extension.Name]
	if run == nil {
		run = &migrationRun{generation: extension.Generation, progress: map[string]cluster.Progress{}}
		// What an earlier leader has met stands until an attempt says otherwise.
		if told := current(extension.Status.Conditions, v1alpha1.ConditionMigrated, extension.Generation); told != nil &&
			conditionOf[reason(told.Reason)] == v1alpha1.ConditionStalled {
			run.failure = verdict{reason(told.Reason), told.Message}
		}
		ctx, run.stop = context.WithCancel(ctx)
		m.runs[extension.Name] = run
		go m.work(ctx, run, extension.DeepCopy())
	}
	if run.failure != (verdict{}) {
		return run.failure
	}
	var crds []string
	for _, migration := range due {
		crds = append(crds, migration.CRD)
	}
	return verdict{reasonMigrating, "rewriting the objects of " + text.List(crds, 5)}
}

// work tries until it succeeds or is stopped.
func (m *migrations) work(ctx context.Context, run *migrationRun, extension *v1alpha1.CrdExtension) {
	ctx = cluster.WithProgress(ctx, func(p cluster.Progress) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if p.Task == progress.Migrate {
			run.progress[p.CRD] = p
		}
	})
	for start, pause := time.Now(), firstMigrationRetry; ; pause = min(2*pause, lastMigrationRetry) {
		early := time.Since(start) < grace
		done, err := m.engine.Migrate(ctx, cluster.Objects{Extensions: []v1alpha1.CrdExtension{*extension}})
		if ctx.Err() != nil {
			return
		}
		failure := m.failure(done, err, extension)
		log.FromContext(ctx).Info("Migration ended", "migrations", done, "failure", failure.message)

		m.mu.Lock()
		// The role or the webhook that an early attempt lacks may be on its way.
		if !early || conditionOf[failure.reason] != v1alpha1.ConditionStalled {
			run.failure = failure
		}
		if failure == (verdict{}) && m.runs[extension.Name] == run {
			delete(m.runs, extension.Name)
			defer run.stop()
		}
		m.mu.Unlock()
		select {
		case m.ended <- event.GenericEvent{Object: &v1alpha1.CrdExtension{ObjectMeta: metav1.ObjectMeta{Name: extension.Name}}}:
		case <-ctx.Done():
		}
		if failure == (verdict{}) {
			return
		}
		if failure.reason == reasonMissingRights {
			pause = min(pause, lastRightsRetry)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (m *migrations) failure(done []plan.Migration, err error, extension *v1alpha1.CrdExtension) verdict {
	stuck := slices.IndexFunc(done, func(m plan.Migration) bool { return !m.Done })
	switch {
	case err != nil:
		return m.deployment.failure(err, extension)
	case stuck >= 0:
		return verdict{reasonMigrationBlocked, done[stuck].Message}
	default:
		return verdict{}
	}
}
