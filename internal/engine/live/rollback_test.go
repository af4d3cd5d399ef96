package live

import (
	"os"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func TestStoredMarksOfARollback(t *testing.T) {
	data, err := os.ReadFile("testdata/rolled-back-2.yaml")
	if err != nil {
		t.Fatal(err)
	}
	def := testcrd.New("example.com", "Widget", testcrd.Version("v1"))
	if err := yaml.Unmarshal(data, &def.ObjectMeta); err != nil {
		t.Fatal(err)
	}
	marks, err := ReadMarks(&def.ObjectMeta)
	if err != nil {
		t.Fatal(err)
	}
	if floor := Reported("widgets", View{def.Name: New(def, marks)}, v1alpha1.CrdExtensionStatus{}).Version; floor.String() != "v1.0.0" {
		t.Errorf("the floor is %s", floor)
	}
	if written := marks.On(&metav1.ObjectMeta{Name: def.Name}); !reflect.DeepEqual(written, def.ObjectMeta) {
		t.Errorf("they are written as %v", written)
	}
}
