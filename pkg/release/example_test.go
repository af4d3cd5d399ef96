package release_test

import (
	"fmt"

	"github.com/crdpm/crdpm/pkg/release"
)

func ExampleConstraint_Allows() {
	constraint, _ := release.ParseConstraint(">=1.31")
	server, _ := release.ParseKubernetes("v1.31.4-gke.1200")
	fmt.Println(server, constraint.Allows(server))
	// Output: v1.31.4 true
}
