package controller_test

import (
	"fmt"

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
