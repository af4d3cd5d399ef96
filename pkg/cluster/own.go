package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

const (
	// ownExport is the export as which crdpm's own CRDs are marked.
	ownExport = "crdpm.dev"
	// ownVersionAnnotation holds the version of those CRDs, which rises whenever they change.
	ownVersionAnnotation = "crdpm.dev/kinds-version"
)

// SyncOwnKinds installs or upgrades the CRDs of CrdExtension and APIRequirement
// as it would any export's, whoever installed them. Newer ones stay as they are.
func (e *Engine) SyncOwnKinds(ctx context.Context) (*Plan, error) {
	return e.Sync(ctx, Objects{own: true}, func(*Plan) {})
}

func askOfOwnKinds() (*question, error) {
	var manifests bytes.Buffer
	for _, def := range kinds.InCluster() {
		if err := json.NewEncoder(&manifests).Encode(def); err != nil {
			return nil, err
		}
	}
	b, loadErr := bundle.Load(&manifests, "-")
	version, err := release.ParseVersion(kinds.Definition(kinds.CrdExtension).Annotations[ownVersionAnnotation])
	if err := errors.Join(loadErr, err); err != nil {
		return nil, err
	}
	c := release.Candidate{
		ID:    release.ID{Version: version, Channel: release.Standard},
		Terms: release.Terms{VersionAnnotation: ownVersionAnnotation},
	}
	for _, def := range b.CRDs {
		c.CRDs = append(c.CRDs, crd.Summarize(def.CustomResourceDefinition))
	}
	// They are not guarded, since `install --export` hands them to kubectl or to GitOps.
	extension := v1alpha1.CrdExtension{Spec: v1alpha1.CrdExtensionSpec{Adopt: true, Guard: new(false)}}
	extension.Name = ownExport
	x := &export{
		Export: solver.Export{
			Name:       ownExport,
			Candidates: []release.Candidate{c},
			Policy:     solver.Latest,
			Struck:     map[release.ID]solver.Obstacle{},
		},
		spec:    &extension.Spec,
		builtIn: b,
		assumed: c.ID,
	}
	return &question{
		objects: Objects{Extensions: []v1alpha1.CrdExtension{extension}},
		exports: []*export{x},
		owners:  map[string]string{},
	}, nil
}
