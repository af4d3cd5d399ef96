package controller_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdpm/crdpm/controller"
)

func ExampleDeployment_RightsFor() {
	deployment := controller.Deployment{Namespace: "platform"}
	for _, object := range deployment.RightsFor("teapots", []string{"tea.example.com"}) {
		fmt.Println(object.GetObjectKind().GroupVersionKind().Kind)
	}
	// Output:
	// ClusterRole
	// ClusterRoleBinding
}

// This does what `crdpm controller` does, beside a cluster that has crdpm's own CRDs.
func ExampleRun() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	if err := controller.Run(context.Background(), config, controller.Options{HealthAddress: "127.0.0.1:8081"}); err != nil {
		log.Fatal(err)
	}
}
