package cluster

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/planner"
	"github.com/crdpm/crdpm/internal/engine/progress"
)

type (
	// Objects are CrdExtensions and APIRequirements: what the cluster's owner allows, and what implementations need.
	Objects = declared.Objects
	// A Plan is a selection, and the checked steps that lead there. Its fields are the keys of `crdpm plan -o json`.
	Plan = plan.Plan
	// Assumptions describe a cluster to [Solve].
	Assumptions = planner.Assumptions
	// GuardState is whether a cluster keeps accidents away from guarded CRDs.
	GuardState = kube.GuardState
	// A RightsError means that the engine lacks a right which is granted export by export.
	RightsError = kube.RightsError
	// Progress is how far one long task has come.
	Progress = progress.Report
)

// ExportLabel is on every CRD that the engine manages, and names its export.
const ExportLabel = live.ExportLabel

// The tasks in which a run only waits.
const (
	// Drain waits for requests that began before a change of a CRD to end.
	Drain = progress.Drain
	// Wait is for another run, which is converting objects.
	Wait = progress.Wait
)

var (
	// ErrInvalid is in the error about a CrdExtension that makes no sense. Trying again does not help until it is edited.
	ErrInvalid = declared.ErrInvalid
	// ErrNoRelease is in the error of [Engine.Resolve] where the source has nothing that is asked for.
	ErrNoRelease = planner.ErrNoRelease
	// ErrWebhook is in the error where objects cannot be read because their CRD's conversion webhook fails.
	ErrWebhook = kube.ErrWebhook
)

// WithProgress returns a context under which the engine reports its progress, from several goroutines at once.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return progress.With(ctx, report)
}
