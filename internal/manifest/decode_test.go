package manifest

import (
	"errors"
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type need struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MinVersion string           `json:"minVersion"`
		Interval   *metav1.Duration `json:"interval"`
		Adopt      bool             `json:"adopt"`
		Resources  []struct {
			Fields []string `json:"fields"`
		} `json:"resources"`
	} `json:"spec"`
}

func parseOne(t *testing.T, text string) Object {
	t.Helper()
	objects, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestDecodeExplains(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {minversion: v1}":                `unknown field .spec.minversion: did you mean "minVersion"?`,
		"spec: {resources: [{}, {feilds: []}]}": `unknown field .spec.resources[1].feilds: did you mean "fields"?`,
		"minVersion: v1":                        `unknown field .minVersion: did you mean ".spec.minVersion", at another level?`,
		"spec: {fields: []}":                    `unknown field .spec.fields: did you mean ".spec.resources[].fields", at another level?`,
		`spec: {"a.\e": 1}`:                     `unknown field .spec["a.\x1b"]`,
		"spec: {minVersion: 1.2}":               ".spec.minVersion must be text, not the number 1.2: put it in quotes",
		`spec: {adopt: "true"}`:                 `.spec.adopt must be true or false, not the text "true": remove the quotes`,
		"spec: {resources: {}}":                 `.spec.resources must be a list, not a map: start each item with "- "`,
		"spec: {interval: 10}":                  ".spec.interval must be text, not the number 10: put it in quotes",
		"spec: {interval: soon}":                `.spec.interval cannot be the text "soon": time: invalid duration "soon"`,
		"spec: {adopt: 1, zzz: 1}":              ".spec.adopt must be true or false, not the number 1\n  unknown field .spec.zzz",
	} {
		err := parseOne(t, thing+text).Decode(&need{})
		if want = "f:1: Thing a: " + want; err == nil || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestDecodeKnown(t *testing.T) {
	var n need
	if err := parseOne(t, thing+"spec: {minVersion: v1, Adopt: true}").DecodeKnown(&n); err != nil || n.Spec.MinVersion != "v1" || n.Spec.Adopt {
		t.Errorf("got %+v, %v", n.Spec, err)
	}
}

func TestErrorf(t *testing.T) {
	err := parseOne(t, thing+"  namespace: ns").Errorf("reading: %w", io.EOF)
	if !errors.Is(err, io.EOF) || err.Error() != "f:1: Thing ns/a: reading: EOF" {
		t.Errorf("got %v", err)
	}
	if err := (Object{Kind: "Thing", Name: "\x1b[2J"}).Errorf("bad"); strings.Contains(err.Error(), "\x1b") {
		t.Errorf("%q holds an escape character", err)
	}
}
