package main

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/crdpm/crdpm/controller"
)

func TestDeploymentPassesKnownFlags(t *testing.T) {
	t.Parallel()
	manifests := controller.Deployment{BackupClaim: "backups"}.Manifests()
	args := manifests[len(manifests)-2].(*appsv1.Deployment).Spec.Template.Spec.Containers[0].Args
	if help := crdpm(t, 0, "", append(args, "--help")...); !strings.Contains(help, "crdpm controller") {
		t.Errorf("%q runs another command:\n%s", args, help)
	}
}
