package cluster_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

// This does what `crdpm apply -f apis/` does, on a cluster with no controller.
func ExampleEngine_Sync() {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	engine, err := cluster.New(config, cluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	objects, err := cluster.Load(nil, "default", "apis/")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := engine.Sync(ctx, objects, func(plan *cluster.Plan) { fmt.Println(len(plan.Steps), "steps to take") }); err != nil {
		log.Fatal(err)
	}
	if _, err := engine.Migrate(ctx, objects); err != nil {
		log.Fatal(err)
	}
}

// This asks what applying some manifests would do to a cluster's objects, and changes nothing.
func ExampleEngine_Check() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	engine, err := cluster.New(config, cluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	manifests, err := cluster.LoadManifests(nil, "crds")
	if err != nil {
		log.Fatal(err)
	}
	result, err := engine.Check(context.Background(), manifests)
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range result.Findings {
		fmt.Println(finding.Type, finding.Path, finding.Objects)
	}
}

func ExampleSolve() {
	const requirement = `{apiVersion: crdpm.dev/v1alpha1, kind: APIRequirement, metadata: {name: brewer}, spec: {export: teapots}}`
	objects, err := cluster.Load(strings.NewReader(requirement), "kitchen", "-")
	if err != nil {
		log.Fatal(err)
	}
	answer, err := cluster.Solve(context.Background(), &registry.Client{}, objects, cluster.Assumptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.OK(), answer.Unsatisfied[0].Requirement) // No CrdExtension allows teapots.
	// Output: false kitchen/brewer
}
