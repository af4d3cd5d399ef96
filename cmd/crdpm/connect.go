package main

import (
	"context"

	"github.com/crdpm/crdpm/pkg/cluster"
)

// A connection is a cluster that answers, with its objects and those of the files.
type connection struct {
	*cluster.Engine
	given, registered cluster.Objects
}

// connect reads the files first, so that a fault in them needs no cluster to be told.
func (a *app) connect(ctx context.Context, kube *kubeFlags, files []string, opts cluster.Options) (c connection, err error) {
	config, namespace, configErr := kube.load()
	if len(files) > 0 {
		if c.given, err = cluster.Load(a.stdin, namespace, files...); err != nil {
			return c, err
		}
	}
	if configErr != nil {
		return c, configErr
	}
	opts.Registry = a.registry
	if c.Engine, err = cluster.New(config, opts); err != nil {
		return c, err
	}
	if err := c.Ping(ctx); err != nil {
		return c, err
	}
	c.registered, err = c.Registered(ctx)
	return c, err
}

// objects are the cluster's and those of the files, which have the focus if there are any.
func (c *connection) objects() cluster.Objects {
	if len(c.given.Exports()) == 0 {
		return c.registered
	}
	return c.given.Over(c.registered)
}

// controlled returns an export of the files that a CrdExtension in the cluster manages, or "".
func (c *connection) controlled() string {
	for _, export := range c.given.Exports() {
		if c.registered.Extension(export) != nil {
			return export
		}
	}
	return ""
}
