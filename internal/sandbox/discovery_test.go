package sandbox_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/sandbox"
)

func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		t.Fatal(last)
	}
}

// awaitVersions waits until both forms of /apis list these versions of example.com.
func awaitVersions(t *testing.T, config *rest.Config, want ...string) {
	t.Helper()
	for _, plain := range []bool{false, true} {
		client := discovery.NewDiscoveryClientForConfigOrDie(config)
		client.UseLegacyDiscovery = plain
		eventually(t, func() error {
			groups, _, err := client.ServerGroupsAndResources()
			if err != nil {
				return err
			}
			var got []string
			for _, group := range groups {
				for _, v := range group.Versions {
					if group.Name == "example.com" {
						got = append(got, v.Version)
					}
				}
			}
			if !slices.Equal(got, want) {
				return fmt.Errorf("plain=%t: discovery lists %v, want %v", plain, got, want)
			}
			return nil
		})
	}
}

func TestDiscoveryFollowsCRDs(t *testing.T) {
	t.Parallel()
	config := start(t, sandbox.Options{}).Config
	client := discovery.NewDiscoveryClientForConfigOrDie(config)
	crd := createCRD(t, config)
	patch := func(operation string) {
		t.Helper()
		if _, err := crds(config).Patch(t.Context(), crd.Name, types.JSONPatchType, []byte("["+operation+"]"), metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}

	awaitVersions(t, config, "v1")
	list, err := client.ServerResourcesForGroupVersion("example.com/v1")
	if err != nil || len(list.APIResources) != 1 || list.APIResources[0].StorageVersionHash == "" {
		t.Fatalf("/apis/example.com/v1: %v, %v; want notes with a storageVersionHash", list, err)
	}

	patch(`{"op": "add", "path": "/spec/versions/-", "value": {"name": "v2", "served": true, "schema": {"openAPIV3Schema": {"type": "object"}}}}`)
	awaitVersions(t, config, "v2", "v1")

	patch(`{"op": "replace", "path": "/spec/versions/0/served", "value": false}`)
	awaitVersions(t, config, "v2")
	if _, err := client.ServerResourcesForGroupVersion("example.com/v1"); !apierrors.IsNotFound(err) {
		t.Errorf("/apis/example.com/v1 when no longer served: %v, want NotFound", err)
	}

	if err := crds(config).Delete(t.Context(), crd.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	awaitVersions(t, config)
}

func TestVersionIsAKubernetesRelease(t *testing.T) {
	t.Parallel()
	info, err := discovery.NewDiscoveryClientForConfigOrDie(start(t, sandbox.Options{}).Config).ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	v, err := semver.NewVersion(info.GitVersion)
	if err != nil || v.Major() != 1 || v.Prerelease() != "" || fmt.Sprint(v.Minor()) != info.Minor {
		t.Errorf("/version: %#v, %v", info, err)
	}
}
