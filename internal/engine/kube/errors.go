package kube

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// ErrWebhook is in the error where objects cannot be read because their CRD's conversion webhook fails.
var ErrWebhook = errors.New("its conversion webhook fails")

// A RightsError means that crdpm lacks a right that the work on one export needs.
type RightsError struct {
	Export string
	// Group is the API group whose objects it may not read or patch.
	Group string
	// Policies is set instead where it may not manage admission policies.
	Policies bool
	// Metrics is set instead where it may not see who watches. [MetricsRules] grant that.
	Metrics bool

	err error
}

func (e *RightsError) Error() string { return e.err.Error() }

func (e *RightsError) Unwrap() error { return e.err }

// Culprit returns the export that the failure lies with.
func (e *RightsError) Culprit() string { return e.Export }

// LacksMetrics returns the RightsError for a refusal to show them.
func LacksMetrics(export string, err error) error {
	return &RightsError{Export: export, Metrics: true, err: err}
}

// LacksRights tells RBAC's refusal from admission's.
func LacksRights(err error) bool { return apierrors.IsForbidden(err) && !IsDenial(err) }

// IsRefusal tells a verdict on the content from a lack of rights or an outage.
func IsRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) && IsDenial(err)
}

// IsDenial reports whether a webhook or a policy said no, with whichever status code.
func IsDenial(err error) bool { return says(err, "denied the request") || says(err, "denied request") }

// isOwnersRefusal reports whether the server lets only those who may delete an object change its owners, as OpenShift's does.
func isOwnersRefusal(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "cannot set an ownerRef on a resource you can't delete")
}

// IsAdmissionDown reports whether an admission webhook could not be asked.
func IsAdmissionDown(err error) bool { return says(err, "failed calling webhook") }

// IsTooLarge reports whether the API server or its etcd has no room for what was written.
func IsTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || says(err, "etcdserver: request is too large")
}

// IsOutage reports whether the API server is busy, or has gone away.
func IsOutage(err error) bool { return isBusy(err) || utilnet.IsConnectionRefused(err) }

// LacksNamespace reports whether a write failed because its object's namespace is gone.
func LacksNamespace(err error) bool {
	return missing(err) == runtimeschema.GroupResource{Resource: "namespaces"}
}

func isBusy(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err)
}

func isConversionDown(err error) bool { return says(err, "conversion webhook for") }

// says is for the causes that an API server tells only in words.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

// missing returns the resource of which the server says that it has no such
// object. That is zero for any other error, and where the whole API version is missing.
func missing(err error) (resource runtimeschema.GroupResource) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) &&
		!apierrors.IsUnexpectedServerError(err) && status.ErrStatus.Details != nil {
		resource.Group, resource.Resource = status.ErrStatus.Details.Group, status.ErrStatus.Details.Kind
	}
	return resource
}
