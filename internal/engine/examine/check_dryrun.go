package examine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func init() { byDryRun = append(byDryRun, checkWrites) }

// checkWrites has the API server try a step, and the fence or the bridge that comes before it.
func checkWrites(ctx context.Context, c *Case) error {
	s, now := c.Step, c.Live[c.Step.CRD]
	if now != nil && now.Bridge != nil {
		return nil // The step passed before the bridge was raised, or is planned again once that is down.
	}
	if what, ops, err := c.protection(); err != nil {
		return err
	} else if ops != nil {
		stored, err := c.Cluster.TryPatch(ctx, s.CRD, ops...)
		if c.GoesWithout(err) {
			return checkUntried(ctx, c)
		}
		if err := c.judge(ctx, fmt.Sprintf("the %s that %s needs first", what, s.CRD), stored, err); err != nil || len(plan.Blocking(c.Findings)) > 0 {
			return err
		}
	}
	stored, err := c.Cluster.TryApply(ctx, now, s.Target)
	if c.GoesWithout(err) {
		return checkUntried(ctx, c)
	}
	if err == nil && s.Action == plan.Update && s.Move == nil && !s.Target.ServesOld() && s.Before == now && now.Fenced == nil {
		marks := s.Target.Marks
		marks.Revision = now.Marks.Revision
		c.Futile = stored.Generation == now.Generation && marks == now.Marks
	}
	return c.judge(ctx, s.CRD, stored, err)
}

// checkUntried is checkWrites for whoever may only read.
func checkUntried(ctx context.Context, c *Case) error {
	err := checkValid(ctx, c)
	if len(plan.Blocking(c.Findings)) == 0 {
		c.find(c.Step.Subject().NotTried(c.Step.CRD))
	}
	return err
}

// protection returns the patch that raises the step's fence or bridge, if crdpm will raise either.
func (c *Case) protection() (what string, _ []jsonpatch.Operation, _ error) {
	switch s := c.Step; {
	case c.Inspection == nil || c.Spec == nil:
	case s.NeedsBridge():
		b, err := s.NewBridge(s.Before, "trial")
		if err != nil {
			return "", nil, err
		}
		b.Door = bridge.DoorPrefix + "trial"
		// A CRD that is yet to be adopted may have no annotations.
		return "bridge", slices.Insert(b.Raise(), 0, kube.Set("/metadata/annotations", labels.Merge(s.Before.Annotations, nil))), nil
	case len(c.Inspection.Hazards) > 0:
		versions, err := c.Ratcheting.Fence(s.Before.Stored, c.Inspection.Hazards)
		return "fence", []jsonpatch.Operation{kube.Set("/spec/versions", versions)}, err
	}
	return "", nil, nil
}

// judge makes a finding of the answer to a dry run.
func (c *Case) judge(ctx context.Context, what string, stored *live.Definition, answer error) error {
	switch {
	case apierrors.IsAlreadyExists(answer) || apierrors.IsConflict(answer) || apierrors.IsNotFound(answer):
		return live.Stale(c.Step.CRD)
	case kube.IsTooLarge(answer):
		c.block(v1alpha1.FindingTooLarge, "%s is too large for the API server: %v", what, answer)
		return nil
	case kube.IsRefusal(answer):
		// The refusal may be of a CRD that another run has changed meanwhile.
		if now := c.Live[c.Step.CRD]; now != nil {
			if _, err := c.Cluster.Reread(ctx, now); err != nil {
				return err
			}
		}
		const refuses = "the API server refuses %s: %v"
		if kube.IsDenial(answer) {
			c.find(c.Step.Subject().Block(v1alpha1.FindingRefused, refuses, what, answer).MendedBy("change or remove the admission policy or webhook that denies it"))
		} else {
			c.block(v1alpha1.FindingRefused, refuses, what, answer)
		}
		return nil
	case answer != nil:
		return fmt.Errorf("checking %s: %w", what, answer)
	}
	size, err := storedSize(stored)
	if size > kube.MaxStoredSize {
		c.block(v1alpha1.FindingTooLarge, "%s would take %d bytes, and etcd stores at most 1.5 MiB", what, size)
	}
	return err
}

// storedSize returns the bytes that a CRD takes in etcd, or fewer than the limit
// where it is plainly below it. It is stored as v1beta1, in which versions with
// equal schemas share one.
func storedSize(def *live.Definition) (int, error) {
	data, err := json.Marshal(def)
	if err != nil || len(data) <= kube.MaxStoredSize {
		return len(data), err
	}
	var (
		internal apiextensions.CustomResourceDefinition
		stored   apiextensionsv1beta1.CustomResourceDefinition
	)
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(def.DeepCopy(), &internal, nil); err != nil {
		return 0, err
	}
	if err := apiextensionsv1beta1.Convert_apiextensions_CustomResourceDefinition_To_v1beta1_CustomResourceDefinition(&internal, &stored, nil); err != nil {
		return 0, err
	}
	data, err = json.Marshal(stored)
	return len(data), err
}
