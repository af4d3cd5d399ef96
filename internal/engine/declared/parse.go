package declared

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// ErrInvalid is in the error about a CrdExtension that makes no sense. Trying again does not help until it is edited.
var ErrInvalid = errors.New("invalid")

// Invalid returns the error about such a CrdExtension.
func Invalid(export string, cause error) error {
	return fmt.Errorf("CrdExtension %s is %w: %w", export, ErrInvalid, cause)
}

// An Extension is a CrdExtension, parsed.
type Extension struct {
	// Spec has the terms that a recipe supplies.
	Spec     *v1alpha1.CrdExtensionSpec
	Selector terms.Selector
	Version  release.Constraint
	Accept   []plan.Acceptance
	// Conversions are the owner's.
	Conversions []release.Conversion
	// AssumeInstalled and RollbackFrom are zero where they are not set.
	AssumeInstalled release.ID
	RollbackFrom    release.Version
}

// ParseExtension returns an error that names the field.
func ParseExtension(extension *v1alpha1.CrdExtension) (_ *Extension, err error) {
	if extension.Name == live.OwnExport {
		return nil, fmt.Errorf("the name %s is kept for crdpm's own kinds", live.OwnExport)
	}
	source, err := open.Parse(extension.Name, &extension.Spec)
	if err != nil {
		return nil, err
	}
	spec := source.CrdExtensionSpec
	e := &Extension{Spec: spec, Selector: source.Terms.CRDs}
	if spec.Interval != nil && spec.Interval.Duration < time.Second {
		return nil, errors.New("spec.interval must be at least 1s")
	}
	if e.Version, err = release.ParseConstraint(spec.Version); err != nil {
		return nil, fmt.Errorf("spec.version: %w", err)
	}
	if spec.Digest != "" && e.Version.Pin().IsZero() {
		return nil, errors.New("spec.digest is that of one release: pin that in spec.version")
	}
	if spec.RollbackFrom != "" {
		if e.RollbackFrom, err = release.ParseVersion(spec.RollbackFrom); err != nil {
			return nil, fmt.Errorf("spec.rollbackFrom: %w", err)
		}
	}
	if assumed := spec.AssumeInstalled; assumed != nil {
		if e.AssumeInstalled.Version, err = release.ParseVersion(assumed.Version); err != nil {
			return nil, fmt.Errorf("spec.assumeInstalled.version: %w", err)
		}
		e.AssumeInstalled.Channel = release.Channel(assumed.Channel)
	}
	if _, err := selectorOf(spec); err != nil {
		return nil, fmt.Errorf("spec.requirementNamespaceSelector: %w", err)
	}
	if hook := spec.ConversionWebhook; hook != nil && (hook.Service == nil) == (hook.URL == "") {
		return nil, errors.New("spec.conversionWebhook: give either service or url")
	} else if hook != nil && len(hook.CABundle) > 0 && !live.HoldsCertificate(hook.CABundle) {
		return nil, errors.New("spec.conversionWebhook.caBundle holds no PEM certificate")
	}
	if e.Conversions, err = convert.Parse(spec.Conversions); err != nil {
		return nil, fmt.Errorf("spec.%w", err)
	}
	for i, loss := range spec.Accept {
		a, err := parseAcceptance(loss)
		if err != nil {
			return nil, fmt.Errorf("spec.accept[%d]: %w", i, err)
		}
		e.Accept = append(e.Accept, a)
	}
	return e, nil
}

func parseAcceptance(loss v1alpha1.AcceptedLoss) (a plan.Acceptance, err error) {
	a = plan.Acceptance{CRD: loss.CRD, APIVersion: loss.APIVersion}
	switch {
	case (loss.Path == "") == (loss.APIVersion == ""):
		err = errors.New("give either path or apiVersion")
	case loss.Path != "":
		a.Path, err = fieldpath.Parse(loss.Path)
	}
	if err == nil && loss.Version != "" {
		a.Version, err = release.ParseVersion(loss.Version)
	}
	return a, err
}

// ParseRequirement returns the requirement's name and export even with an error.
func ParseRequirement(r *v1alpha1.APIRequirement) (solver.Requirement, error) {
	need, err := kinds.ParseNeed(&r.Spec)
	if err != nil {
		err = fmt.Errorf("spec.%w", err)
	}
	return solver.Requirement{Namespace: r.Namespace, Name: r.Name, Created: r.CreationTimestamp.Time, Need: need}, err
}

// Validate reports the first object that an API server or the engine would not take.
func (o Objects) Validate() error {
	for i := range o.Extensions {
		if err := validate(kinds.CrdExtension, &o.Extensions[i], ParseExtension); err != nil {
			return err
		}
	}
	for i := range o.Requirements {
		if err := validate(kinds.APIRequirement, &o.Requirements[i], ParseRequirement); err != nil {
			return err
		}
	}
	return nil
}

func validate[Object metav1.Object, Parsed any](kind string, object Object, parse func(Object) (Parsed, error)) error {
	data, err := json.Marshal(object)
	if err == nil {
		err = kinds.Validate(kind, data)
	}
	if err == nil {
		_, err = parse(object)
	}
	if err != nil {
		return fmt.Errorf("%s %s is %w: %w", kind, object.GetName(), ErrInvalid, err)
	}
	return nil
}
