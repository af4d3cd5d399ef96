package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/admission/policy"
)

// policyLag is how long a written policy can take to have effect. Until then, a dry run would not meet it.
const policyLag = 1500 * time.Millisecond

// policiesOf returns the metadata of the policies, and then of the bindings, that the engine wrote for an export.
func (e *Engine) policiesOf(ctx context.Context, export string) (objects []policy.Object, _ error) {
	for _, kind := range policy.Kinds() {
		list, err := e.metadata.Resource(kind.Resource()).List(ctx, metav1.ListOptions{LabelSelector: ExportLabel + "=" + export})
		if apierrors.IsNotFound(err) {
			return nil, nil // This server has none.
		} else if err != nil {
			return nil, blamePolicy(export, "listing each", &policy.Object{Kind: kind}, err)
		}
		for _, item := range list.Items {
			objects = append(objects, policy.Object{Kind: kind, ObjectMeta: item.ObjectMeta})
		}
	}
	return objects, nil
}

func (e *Engine) writePolicies(ctx context.Context, steps []PolicyStep) error {
	for _, s := range steps {
		var err error
		if s.Action == Remove {
			err = e.removePolicy(ctx, &s.object)
		} else {
			_, err = e.applyPolicy(ctx, &s.object)
		}
		if err != nil {
			return blamePolicy(s.Export, "writing", &s.object, err)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	return sleep(ctx, policyLag)
}

func (e *Engine) applyPolicy(ctx context.Context, o *policy.Object, dryRun ...string) (*policy.Object, error) {
	body, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	request := policyRequest(e.discovery.RESTClient().Patch(types.ApplyPatchType), o).
		Param("fieldManager", fieldManager).Param("force", "true").Body(body)
	for _, value := range dryRun {
		request.Param("dryRun", value)
	}
	return decodePolicy(ctx, request)
}

func (e *Engine) removePolicy(ctx context.Context, o *policy.Object) error {
	err := e.metadata.Resource(o.Kind.Resource()).Delete(ctx, o.Name, *metav1.NewPreconditionDeleteOptions(string(o.UID)))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func policyRequest(request *rest.Request, o *policy.Object) *rest.Request {
	resource := o.Kind.Resource()
	return request.AbsPath("/apis", resource.Group, resource.Version).Resource(resource.Resource).Name(o.Name).SetHeader("Accept", acceptObjects)
}

func decodePolicy(ctx context.Context, request *rest.Request) (*policy.Object, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	data, _ := result.Raw()
	o := &policy.Object{}
	return o, json.Unmarshal(data, o)
}

func blamePolicy(export, doing string, o *policy.Object, err error) error {
	if lacksRights(err) {
		err = &RightsError{Export: export, Policies: true, err: err}
	}
	return fmt.Errorf("%s %s: %w", doing, strings.TrimSpace(string(o.Kind)+" "+o.Name), err)
}
