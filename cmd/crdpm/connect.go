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
	return fleet.Reach(ctx, config, opts)
}

// fleet returns nil unless several contexts are given.
func (a *app) fleet(kube *kubeFlags, files []string, opts cluster.Options) (*fleet.Fleet, error) {
	contexts, kubeconfig, err := kube.several()
	if err != nil || contexts == nil {
		return nil, err
	}
	given, err := a.load("", files)
	if err != nil {
		return nil, err
	}
	opts.Registry, opts.CacheDir = a.registry, a.registry.CacheDir
	return &fleet.Fleet{Contexts: contexts, Load: kube.loader(kubeconfig), Given: given, Options: opts}, nil
}

// clusters is the JSON of a run on several.
type clusters[T any] struct {
	Clusters []T `json:"clusters"`
}

// An entry is the result of one of several clusters.
type entry interface {
	Name() string
	Err() error
}

// sideBySide runs what asks all clusters at once, with their progress on stderr.
func sideBySide[C entry](ctx context.Context, a *app, f *fleet.Fleet, ask func(context.Context) []C) []C {
	meter := newMeter(a.stderr, takesEscapes(a.stderr))
	defer meter.close()
	f.Progress = meter.updateIn
	return ask(ctx)
}

// askAll reports on all clusters. Yes is only asked of a result that has no error.
func askAll[C entry](
	ctx context.Context, a *app, f *fleet.Fleet, ask func(context.Context) []C, output view, tell func(*page, clusters[C]), yes func(C) bool,
) error {
	stop := a.relayStderr()
	results := sideBySide(ctx, a, f, ask)
	stop()
	if err := reportAs(a.stdout, output, clusters[C]{results}, tell); err != nil {
		return err
	}
	var v verdict
	for _, c := range results {
		v.add(c.Err(), func() bool { return yes(c) })
	}
	return v.err()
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
