package controller

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// failure is the verdict on a run or a migration that ended with an error.
func (d Deployment) failure(err error, extension *v1alpha1.CrdExtension) verdict {
	if missing, ok := errors.AsType[*cluster.RightsError](err); ok {
		return verdict{reasonMissingRights, d.askFor(missing, extension)}
	}
	_, fromSource := errors.AsType[*source.Error](err)
	switch {
	case errors.Is(err, cluster.ErrInvalid):
		return verdict{reasonInvalidSpec, err.Error()}
	case errors.Is(err, cluster.ErrWebhook):
		return verdict{reasonWebhookDown, err.Error()}
	case fromSource:
		return verdict{reasonSourceUnavailable, fmt.Sprintf("%v; retrying with backoff", err)}
	default:
		return verdict{reasonFailed, fmt.Sprintf("%v; retrying with backoff", err)}
	}
}

func (o *outcome) extensionVerdict(export string) verdict {
	if o.plan == nil {
		return o.failure
	}
	if v, ok := o.contested[export]; ok {
		return v
	}
	block := slices.DeleteFunc(findingsOf(export, o.plan), func(f v1alpha1.Finding) bool { return !f.Blocking })
	if passive := o.passive(export); passive != nil {
		return o.passiveVerdict(passive)
	}
	if held := o.held(export); held != nil && held.LacksExtension {
		return verdict{reasonNoCrdExtension, held.Message}
	} else if held != nil {
		// The conflict tells the findings, but names no object.
		return verdict{reasonHeld, held.Message + first(slices.DeleteFunc(block, func(f v1alpha1.Finding) bool { return f.Count == 0 }))}
	}
	if waiting := o.waiting(export); waiting != nil {
		return verdict{reasonAwaitingApproval, waiting.Message + first(block)}
	}
	if idle := find(export, o.plan.Idle, func(i plan.Idle) string { return i.Export }); idle != nil {
		return verdict{reasonNothingSelected, idle.Message + first(block)}
	}
	if selected := find(export, o.plan.Selected, func(s plan.Selection) string { return s.Export }); selected != nil {
		return verdict{reasonInstalled, selected.AsInstalled() + first(block)}
	}
	return verdict{reasonNotInstalled, export + " is not installed" + first(block)}
}

// passiveVerdict is ready only where there is an API to use.
func (o *outcome) passiveVerdict(passive *plan.Passive) verdict {
	switch installed := o.installed(passive.Export); {
	case installed == nil || len(installed.CRDs) == 0:
		return verdict{reasonNotInstalled, passive.Message + ".\nTo resolve it, install its CRDs, or set `mode: Manage` and `suspend: false`."}
	case passive.Suspended:
		return verdict{reasonSuspended, passive.Message}
	default:
		return verdict{reasonObserved, passive.Message}
	}
}

func (o *outcome) passive(export string) *plan.Passive {
	return find(export, o.plan.Passive, func(p plan.Passive) string { return p.Export })
}

func (o *outcome) held(export string) *plan.Held {
	return find(export, o.plan.Held, func(h plan.Held) string { return h.Export })
}

func (o *outcome) waiting(export string) *plan.Waiting {
	return find(export, o.plan.Waiting, func(w plan.Waiting) string { return w.Export })
}

func (o *outcome) installed(export string) *plan.ExportStatus {
	if o.status == nil {
		return nil
	}
	return find(export, o.status.Exports, func(s plan.ExportStatus) string { return s.Export })
}

func first(blocking []v1alpha1.Finding) string {
	if len(blocking) == 0 {
		return ""
	}
	return fmt.Sprintf("\n%s (%s) is blocked: %s", blocking[0].Version, blocking[0].Channel, blocking[0].Message)
}

// requirementVerdicts are by namespace/name. None names an object of another namespace.
func (o *outcome) requirementVerdicts(objects cluster.Objects) map[string]verdict {
	conflicts, lackExtension := map[string]string{}, map[string]bool{}
	if o.plan != nil {
		for _, u := range slices.Concat(o.plan.Unsatisfied, o.plan.Ignored) {
			held := o.held(u.Export)
			conflicts[u.Requirement], lackExtension[u.Requirement] = u.OwnMessage, u.LacksExtension || held != nil && held.LacksExtension
		}
	}
	verdicts := map[string]verdict{}
	for _, r := range o.status.Requirements {
		switch conflict, hasExtension := conflicts[r.Requirement], objects.Extension(r.Export) != nil; {
		case r.Invalid:
			verdicts[r.Requirement] = verdict{reasonInvalidSpec, r.Message}
		case r.Satisfied && hasExtension:
			verdicts[r.Requirement] = verdict{reasonSatisfied, r.Message}
		case conflict != "" && r.Ignored:
			verdicts[r.Requirement] = verdict{reasonIgnored, conflict}
		case conflict != "" && hasExtension && !lackExtension[r.Requirement]:
			verdicts[r.Requirement] = verdict{reasonUnsatisfiable, conflict}
		case conflict != "":
			verdicts[r.Requirement] = verdict{reasonNoCrdExtension, conflict}
		case o.plan != nil && o.waiting(r.Export) != nil:
			verdicts[r.Requirement] = verdict{
				reasonWaiting,
				fmt.Sprintf("waiting for the cluster's owner to approve %s %s", r.Export, o.waiting(r.Export).To),
			}
		default:
			verdicts[r.Requirement] = waitingFor(r.Export)
		}
	}
	return verdicts
}

func waitingFor(export string) verdict {
	return verdict{reasonWaiting, fmt.Sprintf("waiting for the CrdExtension %s, which is not ready", export)}
}
