package restore

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// livingOwners sorts out the owners that are gone, for whose sake the garbage
// collector would delete the object as soon as it is back.
func (r *restorer) livingOwners(ctx context.Context, o *object) (living []metav1.OwnerReference, gone []string, err error) {
	for _, owner := range o.GetOwnerReferences() {
		switch ownerExists, err := r.ownerExists(ctx, owner, o.GetNamespace()); {
		case err != nil:
			return nil, nil, fmt.Errorf("looking for its owner %s %s: %w", owner.Kind, owner.Name, err)
		case ownerExists:
			living = append(living, owner)
		default:
			gone = append(gone, owner.Kind+" "+owner.Name)
		}
	}
	return living, gone, nil
}

func (r *restorer) ownerExists(ctx context.Context, owner metav1.OwnerReference, namespace string) (bool, error) {
	mapping, err := r.mapper.RESTMapping(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	if meta.IsNoMatchError(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	} else if namespace == "" {
		return false, nil // What is in a namespace cannot own what is in none.
	}
	live, err := r.objects.Resource(mapping.Resource).Namespace(namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && live.GetUID() == owner.UID && live.GetDeletionTimestamp() == nil, err
}
