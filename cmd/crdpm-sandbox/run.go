package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/sandbox"
	engine "github.com/crdpm/crdpm/pkg/cluster"
)

type options struct {
	cluster      sandbox.Options
	registryPort int
	members      []string
	controller   bool
	verbose      bool
}

// run serves until ctx ends. The controller stops before the servers that it uses.
func run(ctx context.Context, opts options, stdout, stderr io.Writer) (err error) {
	logger := newLogger(stderr, opts.verbose)
	ctrllog.SetLogger(logger)

	members, err := parseMembers(opts.members)
	if err != nil {
		return err
	}
	registry, err := sandbox.StartRegistry(opts.registryPort)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, registry.Stop()) }()

	var nodes []node
	defer func() {
		for _, n := range nodes {
			err = errors.Join(err, n.Stop())
		}
	}()
	start := func(member string, opts sandbox.Options) error {
		cluster, err := sandbox.StartCluster(opts)
		if err != nil {
			return err
		}
		nodes = append(nodes, node{cluster, member})
		if err := installCRDs(ctx, cluster.Config, kinds.InCluster()); err != nil {
			return fmt.Errorf("installing crdpm's own CRDs: %w", err)
		}
		return nil
	}
	if err := start("", opts.cluster); err != nil {
		return unlessInterrupted(ctx, err)
	}
	secrets := make([]corev1.Secret, len(members))
	for i, member := range members {
		if err := start(member.Name, sandbox.Options{Context: member.Name}); err != nil {
			return unlessInterrupted(ctx, err)
		} else if secrets[i], err = secretOf(member, nodes[i+1].Kubeconfig); err != nil {
			return err
		}
		fmt.Fprintf(stdout, "member %s: %s\n", member.Name, nodes[i+1].Kubeconfig)
	}

	fmt.Fprintf(stdout, "kubeconfig: %s\nregistry: %s\n", nodes[0].Kubeconfig, registry.Addr)
	fmt.Fprintln(stderr, "The sandbox is ready. Point KUBECONFIG at that file, and end it with Ctrl-C.")
	if !opts.controller {
		<-ctx.Done()
		return nil
	}
	return unlessInterrupted(ctx, parallel.Each(ctx, len(nodes), nodes, func(ctx context.Context, n node) error {
		return n.control(ctx, logger, secrets)
	}))
}

// A node is the sandbox's own cluster, or one of its members.
type node struct {
	*sandbox.Cluster
	member string
}

func (n node) control(ctx context.Context, logger logr.Logger, members []corev1.Secret) error {
	if n.member != "" {
		logger, members = logger.WithValues("member", n.member), members[:0]
	}
	// The server has neither Events nor Secrets.
	if err := controller.Run(ctx, n.Config, controller.Options{
		Logger:        logger,
		DisableEvents: true,
		BackupDir:     filepath.Join(engine.DefaultBackupDir, n.member),
		WebhookURL:    "https://127.0.0.1:0",
		Members:       members,
	}); err != nil {
		return fmt.Errorf("running the controller: %w", err)
	}
	return nil
}

// unlessInterrupted drops an error that Ctrl-C caused, since that is the normal way to end.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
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
