package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

const maxEventNote = 1024

// proclaim logs a verdict that is news, and makes an Event of it.
func (r *reconciler) proclaim(ctx context.Context, object client.Object, v verdict) {
	logger := log.FromContext(ctx).WithValues("reason", v.reason, "message", text.Clip(v.message, maxConditionMessage))
	note := v.message
	if object.GetNamespace() == "" {
		logger.Info("CrdExtension changed", "crdextension", object.GetName())
		note = v.inPublic(object.GetName())
	} else if v.reason != reasonSatisfied {
		logger.Info("APIRequirement changed", "apirequirement", client.ObjectKeyFromObject(object).String())
	}
	switch {
	case v.reason == reasonInstalling || v.reason == reasonWaiting || v.reason == reasonRechecking:
	case conditionOf[v.reason] == v1alpha1.ConditionReady:
		r.emit(object, corev1.EventTypeNormal, v.reason, note)
	default:
		r.emit(object, corev1.EventTypeWarning, v.reason, note)
	}
}

// inPublic is what an Event says of a verdict on a CrdExtension. The Events of a
// cluster-scoped object lie in the namespace default, whose users must not learn
// the names of other namespaces' objects.
func (v verdict) inPublic(export string) string {
	if conditionOf[v.reason] == v1alpha1.ConditionReady || v.reason == reasonMissingRights || v.reason == reasonContested {
		headline, _, _ := strings.Cut(v.message, "\n")
		return headline
	}
	return fmt.Sprintf("%s is not ready: the conditions of its CrdExtension say why", export)
}

// findingInPublic counts the objects that the finding's message would name.
func findingInPublic(f v1alpha1.Finding) string {
	if f.Count == 0 {
		return f.Message
	}
	return fmt.Sprintf("%s of %s, at %s: the controller's log names the first", text.Count(f.Count, "object"), f.CRD, cmp.Or(f.Path, f.APIVersion))
}

func (r *reconciler) emit(about client.Object, eventType string, why reason, note string) {
	if r.events != nil {
		r.events.Eventf(about, nil, eventType, string(why), "Reconcile", "%s", text.Clip(note, maxEventNote))
	}
}
