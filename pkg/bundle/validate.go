package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
)

// maxErrors keeps an error of Validate readable.
const maxErrors = 10

// Validate reports what would keep a cluster from accepting b: unknown fields,
// whatever the API server's own validation refuses in a new CRD, and names that
// clash within a group. It applies the rules of the Kubernetes release that it
// was built with; an older cluster may refuse more.
func (b *Bundle) Validate(ctx context.Context) error { return b.check(ctx, CRD.validate) }

// Screen is the cheap part of [Bundle.Validate], for whoever has an API server try each CRD before it is written.
// It reports unknown fields, names that clash, and a schema that is not structural.
func (b *Bundle) Screen(ctx context.Context) error { return b.check(ctx, CRD.screen) }

func (b *Bundle) check(ctx context.Context, faults func(CRD, context.Context) []error) error {
	perCRD, err := parallel.Compute(b.CRDs, func(crd CRD) ([]error, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return faults(crd, ctx), ctx.Err()
	})
	if err != nil {
		return err
	}
	errs := append(slices.Concat(perCRD...), nameClashes(b.CRDs)...)
	for _, policy := range b.policies {
		if err := validatePolicy(policy); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) > maxErrors {
		errs = append(errs[:maxErrors], fmt.Errorf("and %d more", len(errs)-maxErrors))
	}
	return errors.Join(errs...)
}

// screen leaves the wording to validate. The API server's code for pruning and for CEL takes a structural schema for granted.
func (c CRD) screen(ctx context.Context) []error {
	unsound := func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		root := crd.Schema(&v, nil)
		return root == nil || len(schema.CheckStructural(nil, root)) > 0
	}
	if !c.allKnown || slices.ContainsFunc(c.Spec.Versions, unsound) {
		return c.validate(ctx)
	}
	return nil
}

// validate takes c through the steps of a create request.
func (c CRD) validate(ctx context.Context) []error {
	o := c.object()
	var crd apiextensionsv1.CustomResourceDefinition
	if err := o.Decode(&crd); err != nil {
		return []error{err}
	}
	switch problems, err := schema.Refusals(ctx, &crd, nil); {
	case err != nil:
		return []error{o.Errorf("%w", err)}
	case len(problems) > 0:
		return []error{o.Errorf("the API server would refuse it:\n  %s", strings.Join(problems, "\n  "))}
	}
	return nil
}

// nameClashes finds names that two CRDs of a group both claim. The server
// stores both, and then never serves the second.
func nameClashes(crds []CRD) []error {
	type claim struct{ group, name string }
	owners := map[claim]CRD{}
	var errs []error
	for _, c := range crds {
		spec := apiextensionsv1.CustomResourceDefinitionSpec{Names: c.Spec.Names}
		apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&spec)
		for _, claimed := range crd.Claims(&spec.Names) {
			key := claim{c.Spec.Group, claimed}
			if owner, taken := owners[key]; taken && owner.Name != c.Name {
				role, name, _ := strings.Cut(claimed, " ")
				errs = append(errs, c.object().Errorf("the %s %q is already taken by %s (%s): a cluster would serve only one of them",
					role, text.Shorten(name, schema.MaxValueLength), owner.Name, owner.origin))
				break
			}
			owners[key] = c
		}
	}
	return errs
}

// validatePolicy decodes with the v1 types, whose fields the earlier versions share.
func validatePolicy(o manifest.Object) error {
	if o.Kind == bindingKind {
		var binding admissionv1.ValidatingAdmissionPolicyBinding
		if err := o.Decode(&binding); err != nil {
			return err
		}
		if binding.Spec.PolicyName == "" || len(binding.Spec.ValidationActions) == 0 {
			return o.Errorf("needs spec.policyName and spec.validationActions: add them, or check that the file is not cut off")
		}
		return nil
	}
	var policy admissionv1.ValidatingAdmissionPolicy
	if err := o.Decode(&policy); err != nil {
		return err
	}
	if policy.Spec.MatchConstraints == nil || len(policy.Spec.Validations)+len(policy.Spec.AuditAnnotations) == 0 {
		return o.Errorf("needs spec.matchConstraints, and spec.validations or spec.auditAnnotations: add them, or check that the file is not cut off")
	}
	return nil
}
