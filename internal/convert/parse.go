package convert

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Parse reads the conversions of an APIExport or a CrdExtension. An error starts with the field's name.
func Parse(declared []v1alpha1.Conversion) (conversions []release.Conversion, _ error) {
	for i, d := range declared {
		c, err := parse(d)
		if err == nil && c.From != c.To && slices.ContainsFunc(conversions, func(other release.Conversion) bool {
			return other.CRD == c.CRD && other.From == c.From && other.To != other.From
		}) {
			err = fmt.Errorf("from: an earlier conversion leads away from %s already", c.From)
		}
		if err != nil {
			return nil, fmt.Errorf("conversions[%d].%w", i, err)
		}
		conversions = append(conversions, c)
	}
	return conversions, nil
}

func parse(d v1alpha1.Conversion) (c release.Conversion, err error) {
	c = release.Conversion{CRD: d.CRD, From: d.From, To: d.To, ServeOld: d.ServeOld}
	for i, declared := range d.Rules {
		rule := release.Rule{Value: declared.Value, Reverse: declared.Reverse}
		if rule.From, err = fieldpath.Parse(declared.From); err == nil {
			rule.To, err = fieldpath.Parse(declared.To)
		}
		if err != nil {
			return c, fmt.Errorf("rules[%d]: %w", i, err)
		}
		c.Rules = append(c.Rules, rule)
	}
	if _, err := Compile(c.Rules); err != nil || !c.ServeOld {
		return c, err
	}
	if c.From == c.To {
		return c, errors.New("serveOld: from and to are one API version, which cannot be served in two forms")
	}
	_, err = Reverse(c.Rules)
	return c, err
}
