package main

import (
	"context"
	"errors"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// connect reads the files first, so that a fault in them needs no cluster to be told.
func (a *app) connect(ctx context.Context, kube *kubeFlags, files []string, opts cluster.Options) (*fleet.Connection, error) {
	config, namespace, configErr := kube.load()
	given, err := a.load(namespace, files)
	if err != nil {
		return nil, err
	}
	if configErr != nil {
		return nil, configErr
	}
	opts.Registry, opts.CacheDir = a.registry, a.registry.CacheDir
	return fleet.Connect(ctx, config, given, opts)
}

// engine is for a command that has no use for CrdExtensions, and so needs no right to them.
func (k *kubeFlags) engine(ctx context.Context, opts cluster.Options) (*cluster.Engine, error) {
	config, _, err := k.load()
	if err != nil {
		return nil, err
	}
	engine, err := cluster.New(config, opts)
	if err != nil {
		return nil, err
	}
	return engine, engine.Ping(ctx)
}

// fleet returns nil unless several contexts are given.
func (a *app) fleet(kube *kubeFlags, files []string, opts cluster.Options) (*fleet.Fleet, error) {
	contexts, err := kube.several()
	if err != nil || contexts == nil {
		return nil, err
	}
	given, err := a.load("", files)
	if err != nil {
		return nil, err
	}
	opts.Registry, opts.CacheDir = a.registry, a.registry.CacheDir
	return &fleet.Fleet{Contexts: contexts, Load: kube.loadContext, Given: given, Options: opts}, nil
}

// clusters is the JSON of a run on several.
type clusters[T any] struct {
	Clusters []T `json:"clusters"`
}

// A verdict gathers those of several clusters. No answer from one outweighs a no from another.
type verdict struct {
	errs         []error
	no, noAnswer bool
}

func (v *verdict) add(err error, yes func() bool) {
	if err != nil {
		v.errs = append(v.errs, err)
		v.noAnswer = v.noAnswer || !errors.Is(err, fleet.ErrManaged)
	} else if !yes() {
		v.no = true
	}
}

func (v *verdict) err() error {
	switch {
	case v.noAnswer:
		return errors.Join(v.errs...)
	case v.errs != nil:
		return refusal{errors.Join(v.errs...)}
	}
	return answer(!v.no)
}
