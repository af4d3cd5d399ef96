package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// ErrInvalid is in the error about a CrdExtension that makes no sense. Trying
// again does not help until it is edited.
var ErrInvalid = errors.New("invalid")

// Validate reports the first object that an API server or the engine would not take.
func (o Objects) Validate() error {
	for i := range o.Extensions {
		if err := validate(kinds.CrdExtension, &o.Extensions[i], parseExtension); err != nil {
			return err
		}
	}
	for i := range o.Requirements {
		if err := validate(kinds.APIRequirement, &o.Requirements[i], parseRequirement); err != nil {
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

func parseExtension(extension *v1alpha1.CrdExtension) (_ *export, err error) {
	spec := &extension.Spec
	x := &export{Export: solver.Export{
		Name:    extension.Name,
		Channel: release.Channel(spec.Channel),
		Policy:  solver.Policy(spec.UpgradePolicy),
		Struck:  map[release.ID]solver.Obstacle{},
	}, spec: spec}
	x.Fixed = x.passive()
	x.reported, _ = release.ParseID(extension.Status.Version + "/" + extension.Status.Channel) // It is zero without a status.
	if x.Name == ownExport {
		return nil, fmt.Errorf("the name %s is kept for crdpm's own kinds", ownExport)
	}
	if x.source, err = registry.ParseReference(spec.Source); err != nil {
		return nil, fmt.Errorf("spec.source: %w", err)
	}
	if x.source.IsRelease() {
		return nil, fmt.Errorf("spec.source names one release: write %s there, and pin the release in spec.version", x.source.Repository())
	}
	if spec.Interval != nil && spec.Interval.Duration < time.Second {
		return nil, errors.New("spec.interval must be at least 1s")
	}
	if x.Version, err = release.ParseConstraint(spec.Version); err != nil {
		return nil, fmt.Errorf("spec.version: %w", err)
	}
	if assumed := spec.AssumeInstalled; assumed != nil {
		if x.assumed.Version, err = release.ParseVersion(assumed.Version); err != nil {
			return nil, fmt.Errorf("spec.assumeInstalled.version: %w", err)
		}
		x.assumed.Channel = release.Channel(assumed.Channel)
	}
	if _, err := selectorOf(spec); err != nil {
		return nil, fmt.Errorf("spec.requirementNamespaceSelector: %w", err)
	}
	if webhook := spec.ConversionWebhook; webhook != nil && (webhook.Service == nil) == (webhook.URL == "") {
		return nil, errors.New("spec.conversionWebhook: give either service or url")
	} else if webhook != nil && len(webhook.CABundle) > 0 && !holdsCertificate(webhook.CABundle) {
		return nil, errors.New("spec.conversionWebhook.caBundle holds no PEM certificate")
	}
	if spec.Verify != nil {
		if x.signers, err = registry.ParseSigners(spec.Verify); err != nil {
			return nil, fmt.Errorf("spec.verify: %w", err)
		}
	}
	if x.conversions, err = convert.Parse(spec.Conversions); err != nil {
		return nil, fmt.Errorf("spec.%w", err)
	}
	for i, loss := range spec.Accept {
		a := acceptance{crd: loss.CRD}
		if a.path, err = fieldpath.Parse(loss.Path); err == nil && loss.Version != "" {
			a.version, err = release.ParseVersion(loss.Version)
		}
		if err != nil {
			return nil, fmt.Errorf("spec.accept[%d]: %w", i, err)
		}
		x.accept = append(x.accept, a)
	}
	return x, nil
}

func parseRequirement(requirement *v1alpha1.APIRequirement) (solver.Requirement, error) {
	need, err := kinds.ParseNeed(&requirement.Spec)
	if err != nil {
		err = fmt.Errorf("spec.%w", err)
	}
	return solver.Requirement{
		Namespace: requirement.Namespace,
		Name:      requirement.Name,
		Created:   requirement.CreationTimestamp.Time,
		Need:      need,
	}, err
}
