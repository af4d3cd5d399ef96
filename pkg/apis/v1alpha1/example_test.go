package v1alpha1_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func ExampleAddToScheme() {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	const manifest = `{"apiVersion": "crdpm.dev/v1alpha1", "kind": "APIRequirement", "spec": {"export": "teapots"}}`
	object, err := runtime.Decode(serializer.NewCodecFactory(scheme).UniversalDeserializer(), []byte(manifest))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(object.(*v1alpha1.APIRequirement).Spec.Export)
	// Output: teapots
}
