package live

import (
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func TestDisplaced(t *testing.T) {
	data, err := os.ReadFile("testdata/displaced-1.json")
	if err != nil {
		t.Fatal(err)
	}
	stored, created := strings.TrimSpace(string(data)), time.Date(2026, 12, 30, 11, 0, 0, 0, time.UTC)
	serving := func(annotation, names string) *CRD {
		var versions []APIVersion
		for name := range strings.FieldsSeq(names) {
			versions = append(versions, testcrd.Version(name))
		}
		def := testcrd.New("example.com", "Widget", versions...)
		def.CreationTimestamp, def.Annotations = metav1.NewTime(created), map[string]string{DisplacedAnnotation: annotation}
		return New(def, Marks{})
	}
	for name, c := range map[string]struct {
		had, before, after string
		age                time.Duration
		want               string
	}{
		"a higher version comes":     {"", "v1alpha1", "v1alpha1 v1", time.Minute, stored},
		"too soon to have been seen": {"", "v1alpha1", "v1alpha1 v1", 10 * time.Second, ""},
		"a lower version comes":      {"", "v1", "v1alpha1 v1", time.Minute, ""},
		"a later write":              {stored, "v1alpha1 v1", "v1alpha1 v1", time.Hour, stored},
		"the version goes":           {stored, "v1alpha1 v1", "v1", time.Hour, ""},
		"another format":             {strings.Replace(stored, "1", "2", 1), "v1alpha1 v1", "v1alpha1 v1", time.Hour, ""},
	} {
		if got := serving("", c.after).AnnotationsOver(serving(c.had, c.before), metav1.NewTime(created.Add(c.age)))[DisplacedAnnotation]; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
