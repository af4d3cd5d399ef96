package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) show() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show REF[:VERSION]",
		Short: "Show what a release holds",
		Long: `Show the CRDs and policies in each channel of a release, and what it breaks
against the release before. Without a version, show the newest.`,
		Example: "  crdpm show oci://registry.example/apis/gateway-api:v1.2.0",
		Args:    arguments("REF"),
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, r, err := a.releaseOf(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		breaks, err := a.registry.Breaks(cmd.Context(), r)
		if err != nil {
			return err
		}
		return report(a.stdout, *output, contentsOf(r, from.Terms, breaks), tellContents)
	}
	return cmd
}

type contents struct {
	Export   string            `json:"export"`
	Version  release.Version   `json:"version"`
	Digest   string            `json:"digest"`
	Channels []channelContents `json:"channels"`
	Breaks   []registry.Break  `json:"breaks"`
}

type channelContents struct {
	Channel  release.Channel `json:"channel"`
	CRDs     []crdContents   `json:"crds"`
	Policies []string        `json:"policies,omitempty"`
	release.Terms
}

type crdContents struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	ServedVersions []string `json:"servedVersions"`
	StorageVersion string   `json:"storageVersion"`
}

func contentsOf(r *registry.Release, known *terms.Terms, breaks []registry.Break) contents {
	c := contents{Export: r.Export, Version: r.Version, Digest: r.Digest, Breaks: append([]registry.Break{}, breaks...)}
	for _, channel := range r.Channels {
		channel.Candidate = known.Overlay(channel.Candidate)
		shown := channelContents{Channel: channel.Channel, Policies: channel.Policies, Terms: channel.Terms}
		for _, crd := range channel.CRDs {
			shown.CRDs = append(shown.CRDs, crdContents{crd.Name, crd.Kind, append([]string{}, crd.Served()...), crd.Storage()})
		}
		c.Channels = append(c.Channels, shown)
	}
	return c
}

func tellContents(p *page, c contents) {
	p.line("%s %s", c.Export, c.Version)
	p.line("Digest: %s", c.Digest)
	for _, channel := range c.Channels {
		p.gap()
		p.line("%s: %s", channel.Channel, text.Count(len(channel.CRDs), "CRD"))
		rows := [][]string{{"KIND", "CRD", "SERVED", "STORAGE"}}
		for _, crd := range channel.CRDs {
			rows = append(rows, []string{crd.Kind, crd.Name, strings.Join(crd.ServedVersions, ", "), crd.StorageVersion})
		}
		p.table("  ", rows)
		for _, policy := range channel.Policies {
			p.line("  also %s", policy)
		}
		tellTerms(p, channel.Terms)
		for _, g := range channel.FeatureGates {
			if channel.Channel == release.Experimental {
				p.line("  gate %s: %s of %s", g.Name, gated(g), g.CRD)
			}
		}
	}
	tellBreaks(p, c.Breaks)
}

func gated(g release.FeatureGate) string {
	if slices.ContainsFunc(g.Paths, func(path fieldpath.Path) bool { return len(path) == 0 }) {
		return "all"
	}
	return strings.Join(text.Strings(g.Paths), ", ")
}

func tellTerms(p *page, terms release.Terms) {
	if !terms.Kubernetes.IsZero() {
		p.line("  requires Kubernetes %s", terms.Kubernetes)
	}
	for _, need := range terms.Requires {
		p.line("  requires %s", need)
	}
	for _, r := range terms.Retracts {
		p.line("  retracts %s", strings.TrimSuffix(r.Version.String()+": "+r.Reason, ": "))
	}
	for _, allowed := range terms.AllowBreaking {
		p.line("  may break %s: %s", allowed.Subject(), allowed.Reason)
	}
}
