package cluster

import apierrors "k8s.io/apimachinery/pkg/api/errors"

// A RightsError means that the engine lacks a right which is granted export by export.
type RightsError struct {
	Export string
	// Group is the API group whose objects it may not read or patch.
	Group string
	// Policies is set instead where it may not manage admission policies.
	Policies bool

	err error
}

func (e *RightsError) Error() string { return e.err.Error() }

func (e *RightsError) Unwrap() error { return e.err }

func lacksRights(err error) bool { return apierrors.IsForbidden(err) && !isRefusal(err) }
