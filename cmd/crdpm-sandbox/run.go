package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/sandbox"
	engine "github.com/crdpm/crdpm/pkg/cluster"
)

type options struct {
	cluster      sandbox.Options
	registryPort int
	controller   bool
	verbose      bool
}

// run serves until ctx ends. The controller stops before the servers that it uses.
func run(ctx context.Context, opts options, stdout, stderr io.Writer) (err error) {
	logger := newLogger(stderr, opts.verbose)
	ctrllog.SetLogger(logger)

	registry, err := sandbox.StartRegistry(opts.registryPort)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, registry.Stop()) }()

	cluster, err := sandbox.StartCluster(opts.cluster)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	if err := installCRDs(ctx, cluster.Config, kinds.InCluster()); err != nil {
		return unlessInterrupted(ctx, "installing crdpm's own CRDs", err)
	}

	fmt.Fprintf(stdout, "kubeconfig: %s\nregistry: %s\n", cluster.Kubeconfig, registry.Addr)
	fmt.Fprintln(stderr, "The sandbox is ready. Point KUBECONFIG at that file, and end it with Ctrl-C.")
	if !opts.controller {
		<-ctx.Done()
		return nil
	}
	// The server has neither Events nor Secrets.
	err = controller.Run(ctx, cluster.Config, controller.Options{
		Logger:        logger,
		DisableEvents: true,
		BackupDir:     engine.DefaultBackupDir,
		WebhookURL:    "https://127.0.0.1:0",
	})
	return unlessInterrupted(ctx, "running the controller", err)
}

// unlessInterrupted drops an error that Ctrl-C caused, since that is the normal way to end.
func unlessInterrupted(ctx context.Context, doing string, err error) error {
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

func newLogger(w io.Writer, verbose bool) logr.Logger {
	level := slog.LevelError
	if verbose {
		level = slog.LevelInfo
	}
	return logr.FromSlogHandler(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}
