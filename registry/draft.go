package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Draft is a release that is yet to be published.
type Draft struct {
	Export   string
	Version  release.Version
	Channels map[release.Channel]*bundle.Bundle
	// Terms are by channel.
	Terms map[release.Channel]release.Terms
}

// LoadDraft reads the one APIExport in the given files and folders, and the
// manifests that it names. The path "-" stands for stdin.
func LoadDraft(ctx context.Context, stdin io.Reader, paths ...string) (*Draft, error) {
	document, err := findExport(stdin, paths)
	if err != nil {
		return nil, err
	}
	export, err := kinds.Decode[v1alpha1.APIExport](document)
	if err != nil {
		return nil, err
	}
	d := &Draft{Export: export.Name, Terms: map[release.Channel]release.Terms{}}
	if d.Version, err = release.ParseVersion(export.Spec.Version); err != nil {
		return nil, document.Errorf("spec.version: %w", err)
	}

	terms, err := parseTerms(&export.Spec)
	if err != nil {
		return nil, document.Errorf("spec.%w", err)
	}

	// What comes through a pipe has no folder of its own, so its paths start at the current one.
	dir := "."
	if info, err := os.Stat(document.Origin.File); err == nil && info.Mode().IsRegular() {
		dir = filepath.Dir(document.Origin.File)
	}
	channels := map[release.Channel][]string{}
	for name, channel := range map[release.Channel]*v1alpha1.ExportChannel{
		release.Standard:     export.Spec.Channels.Standard,
		release.Experimental: export.Spec.Channels.Experimental,
	} {
		if channel == nil {
			continue
		}
		if terms.Kubernetes, err = release.ParseConstraint(cmp.Or(channel.Kubernetes, export.Spec.Kubernetes)); err != nil {
			return nil, document.Errorf("spec.channels.%s.kubernetes: %w", name, err)
		}
		d.Terms[name] = terms
		for _, path := range channel.Paths {
			if path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/")); !filepath.IsAbs(path) && path != "-" {
				path = filepath.Join(dir, path)
			}
			channels[name] = append(channels[name], path)
		}
	}
	return d, d.LoadChannels(ctx, stdin, channels)
}

func parseTerms(spec *v1alpha1.APIExportSpec) (terms release.Terms, err error) {
	if terms.Kubernetes, err = release.ParseConstraint(spec.Kubernetes); err != nil {
		return terms, fmt.Errorf("kubernetes: %w", err)
	}
	terms.VersionAnnotation = spec.VersionAnnotation
	if terms.FeatureGates, err = gate.Parse(spec.FeatureGates); err != nil {
		return terms, err
	}
	if terms.Conversions, err = convert.Parse(spec.Conversions); err != nil {
		return terms, err
	}
	for i, dependency := range spec.Requires {
		need, err := kinds.ParseNeed(&dependency.APIRequirementSpec)
		if err != nil {
			return terms, fmt.Errorf("requires[%d].%w", i, err)
		}
		if need.Source = dependency.Source; need.Source != "" {
			if _, err := ParseReference(need.Source); err != nil {
				return terms, fmt.Errorf("requires[%d].source: %w", i, err)
			}
		}
		terms.Requires = append(terms.Requires, need)
	}
	for i, retraction := range spec.Retracts {
		version, err := release.ParseVersion(retraction.Version)
		if err != nil {
			return terms, fmt.Errorf("retracts[%d].version: %w", i, err)
		}
		terms.Retracts = append(terms.Retracts, release.Retraction{Version: version, Reason: retraction.Reason})
	}
	for i, entry := range spec.AllowBreaking {
		allowance := release.Allowance{CRD: entry.CRD, APIVersion: entry.APIVersion, Reason: strings.TrimSpace(entry.Reason)}
		if allowance.Reason == "" {
			return terms, fmt.Errorf("allowBreaking[%d].reason: say why the change is allowed", i)
		}
		if entry.Path != "" {
			path, err := fieldpath.Parse(entry.Path)
			if err != nil {
				return terms, fmt.Errorf("allowBreaking[%d].path: %w", i, err)
			}
			allowance.Path = path.String()
		}
		terms.AllowBreaking = append(terms.AllowBreaking, allowance)
	}
	return terms, nil
}

func findExport(stdin io.Reader, paths []string) (found manifest.Object, err error) {
	documents, err := manifest.Load(stdin, paths...)
	if err != nil {
		return found, err
	}
	for _, document := range documents {
		kind, err := kinds.Of(document)
		switch {
		case err != nil:
			return found, err
		case kind == kinds.APIExport && found.Kind != "":
			return found, document.Errorf("another APIExport is at %s: publish one at a time", found.Origin)
		case kind == kinds.APIExport:
			found = document
		}
	}
	if found.Kind == "" {
		return found, fmt.Errorf("%s: found no APIExport; to publish plain CRDs, use --version and --standard", strings.Join(paths, ", "))
	}
	return found, nil
}

// LoadChannels fills the draft's channels from files, folders and "-" for stdin.
func (d *Draft) LoadChannels(ctx context.Context, stdin io.Reader, paths map[release.Channel][]string) error {
	if slices.Contains(paths[release.Standard], "-") && slices.Contains(paths[release.Experimental], "-") {
		return errors.New("only one channel can come from stdin")
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(paths)), func(name release.Channel) bool { return len(paths[name]) == 0 })
	bundles, err := parallel.Map(ctx, cmp.Or(len(names), 1), names, func(ctx context.Context, name release.Channel) (*bundle.Bundle, error) {
		b, err := loadChannel(ctx, stdin, paths[name])
		if err != nil {
			return nil, fmt.Errorf("the %s channel: %w", name, err)
		}
		return b, nil
	})
	d.Channels = map[release.Channel]*bundle.Bundle{}
	for i, b := range bundles {
		d.Channels[names[i]] = b
	}
	return err
}

// loadChannel renders a chart with its own values.
func loadChannel(ctx context.Context, stdin io.Reader, paths []string) (*bundle.Bundle, error) {
	if len(paths) > 1 || !chart.IsChart(paths[0]) {
		return bundle.Load(stdin, paths...)
	}
	files, err := chart.ReadPath(paths[0])
	if err != nil {
		return nil, err
	}
	b, _, err := RenderChart(ctx, files, chart.Options{})
	if err != nil {
		return nil, fmt.Errorf("the chart %s: %w", paths[0], err)
	}
	return b, nil
}
