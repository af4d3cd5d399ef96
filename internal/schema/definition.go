package schema

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/text"
)

// What [Refusals] returns stays readable within these bounds.
const (
	MaxRefusals      = 5
	MaxValueLength   = 80
	MaxMessageLength = 600
)

// Refusals returns why an API server would not take a CRD, as an update of old unless that is nil.
// It applies the rules of the Kubernetes release that it was built with; an older server may refuse more.
func Refusals(ctx context.Context, def, old *apiextensionsv1.CustomResourceDefinition) ([]string, error) {
	now, err := internalForm(def)
	if err != nil {
		return nil, err
	}
	var problems field.ErrorList
	if strategy := customresourcedefinition.NewStrategy(runtime.NewScheme()); old == nil {
		strategy.PrepareForCreate(ctx, now)
		problems = strategy.Validate(ctx, now)
	} else {
		before, err := internalForm(old)
		if err != nil {
			return nil, err
		}
		now.ResourceVersion, now.UID, now.CreationTimestamp, now.Generation = cmp.Or(old.ResourceVersion, "1"), old.UID, old.CreationTimestamp, old.Generation
		strategy.PrepareForUpdate(ctx, now, before)
		problems = strategy.ValidateUpdate(ctx, now, before)
	}
	lines := Describe(problems)
	if len(lines) > MaxRefusals {
		lines = append(lines[:MaxRefusals], fmt.Sprintf("and %d more", len(lines)-MaxRefusals))
	}
	return lines, nil
}

func internalForm(def *apiextensionsv1.CustomResourceDefinition) (*apiextensions.CustomResourceDefinition, error) {
	def, internal := def.DeepCopy(), &apiextensions.CustomResourceDefinition{}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(def)
	return internal, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(def, internal, nil)
}

// v1Paths undoes the server's habit of naming fields as its internal type does.
var v1Paths = strings.NewReplacer(
	"spec.validation.", "spec.versions[*].schema.",
	"spec.subresources", "spec.versions[*].subresources",
	"spec.additionalPrinterColumns", "spec.versions[*].additionalPrinterColumns",
	"spec.selectableFields", "spec.versions[*].selectableFields",
	"spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig",
	"spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions",
)

// Describe words the server's errors in one short line each, sorted. It leaves
// out values that are not scalars, since those can be whole schemas.
func Describe(problems field.ErrorList) []string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		short := *problem
		short.Field = v1Paths.Replace(short.Field)
		switch value := short.BadValue.(type) {
		case string:
			short.BadValue = text.Shorten(value, MaxValueLength)
		case bool, int, int32, int64, float64:
		default:
			short.BadValue = field.OmitValueType{}
		}
		// CEL's errors go on to draw the expression with a caret below it.
		short.Detail, _, _ = strings.Cut(short.Detail, "\n | ")
		lines[i] = text.Shorten(short.Error(), MaxMessageLength)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
