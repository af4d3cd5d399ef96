package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) versions() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "versions REF",
		Short:   "List the releases of an export, lowest first",
		Example: "  crdpm versions oci://registry.example/apis/gateway-api",
		Args:    arguments("REF"),
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, err := a.repository(cmd.Context(), args[0], "")
		if err != nil {
			return err
		}
		releases, err := a.registry.Releases(cmd.Context(), from.Reference)
		if err != nil {
			return err
		}
		result := history{Export: releases[0].Export}
		for _, r := range releases {
			result.Versions = append(result.Versions, listingOf(r))
		}
		return report(a.stdout, *output, result, tellHistory)
	}
	return cmd
}

type history struct {
	Export   string    `json:"export"`
	Versions []listing `json:"versions"`
}

// A listing is a release in one line.
type listing struct {
	Version  release.Version `json:"version"`
	Channels []string        `json:"channels"`
	Digest   string          `json:"digest"`
}

func listingOf(r *registry.Release) listing {
	l := listing{Version: r.Version, Digest: r.Digest}
	for _, channel := range r.Channels {
		l.Channels = append(l.Channels, string(channel.Channel))
	}
	return l
}

func (l listing) channels() string { return strings.Join(l.Channels, ", ") }

func tellHistory(p *page, h history) {
	rows := [][]string{{"VERSION", "CHANNELS", "DIGEST"}}
	for _, l := range h.Versions {
		rows = append(rows, []string{l.Version.String(), l.channels(), shortDigest(l.Digest)})
	}
	p.table("", rows)
}
