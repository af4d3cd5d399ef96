package registry_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "teapots")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	var client registry.Client
	ref, _ := registry.ParseReference("oci-layout:" + folder)
	draft, err := registry.LoadDraft(ctx, nil, "../examples/teapots/releases/v1.0.0/apiexport.yaml")
	if err == nil {
		_, err = client.Publish(ctx, ref, draft, registry.PublishOptions{})
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	releases, err := client.Releases(ctx, ref)
	if err != nil {
		fmt.Println(err)
	}
	for _, r := range releases {
		for _, channel := range r.Channels {
			fmt.Println(r.Export, channel.ID, channel.CRDs[0].Served())
		}
	}
	// Output:
	// teapots v1.0.0 (standard) [v1 v1alpha1]
	// teapots v1.0.0 (experimental) [v1 v1alpha1]
}

func ExampleClient_Pull() {
	ctx := context.Background()
	ref, err := registry.ParseReference("oci-layout:../cmd/crdpm/testdata/stored/v1/artifact:v1.1.0")
	if err != nil {
		log.Fatal(err)
	}
	var client registry.Client
	r, err := client.Release(ctx, ref)
	if err != nil {
		log.Fatal(err)
	}
	b, err := client.Pull(ctx, r, release.Standard)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Export, r.Version, b.CRDs[0].Name)
	// Output: teapots v1.1.0 teapots.tea.example.com
}
