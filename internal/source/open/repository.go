package open

import (
	"context"
	"fmt"
	"strings"

	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/git"
	"github.com/crdpm/crdpm/internal/source/helm"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Repository is a source of any kind, as a registry's client reads it.
type Repository struct {
	// Spec differs from the one that was opened where a registry turned out to hold a chart.
	*Spec
	Client    *registry.Client
	Reference registry.Reference
	// Origin is nil for a registry of releases.
	Origin registry.Origin
}

// Repository opens a source. It contacts only a registry, and only if it has never seen what that holds.
func (s Sources) Repository(ctx context.Context, spec *Spec) (*Repository, error) {
	if s.base.NoFolders && strings.HasPrefix(spec.Address.Text, "file:") {
		return nil, fmt.Errorf("%s: %w", spec.Address.Text, registry.ErrNoFolders)
	}
	r := &Repository{Spec: spec, Reference: spec.Address.Repository}
	keys, err := s.keysOf(ctx, spec)
	if err == nil {
		r.Client, err = s.clientFor(ctx, spec, keys)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Address.Text, err)
	}
	if spec.Address.Kind == address.Registry {
		if isChart, err := r.Client.HoldsChart(ctx, r.Reference); err != nil || !isChart {
			return r, err
		}
		pushed := spec.Address
		pushed.Kind = address.PushedChart
		if r.Spec, err = At(spec.Terms.Export, spec.CrdExtensionSpec, pushed); err != nil {
			return nil, fmt.Errorf("%s holds a chart: %w", pushed.Text, err)
		}
	}
	if r.Origin, err = r.origin(keys); err != nil {
		return nil, err
	}
	identity := r.Terms.Digest()
	if r.Address.Kind == address.LocalChart {
		identity = "" // It may be edited at any time.
	}
	r.Reference = r.Client.Making(r.Address.Text, identity, r.Origin)
	return r, nil
}

// mayHave reports whether a release that is made can have a channel.
func (r *Repository) mayHave(channel release.Channel) bool {
	if r.Address.Kind == address.Git {
		return r.Terms.Paths[channel] != nil
	}
	return channel == release.Standard
}

func (r *Repository) origin(k keys) (registry.Origin, error) {
	usersOwn := !r.Client.NoFolders
	switch r.Address.Kind {
	case address.Git:
		url, _ := gitrepo.ParseURL(r.Address.URL()) // The address was parsed.
		remote, err := gitrepo.Dial(url, gitrepo.Access{
			Username: k.username, Password: k.password, Identity: k.identity, KnownHosts: k.knownHosts, CA: r.Client.Access.CA, UsersOwn: usersOwn,
		})
		return &git.Origin{Repository: remote, Terms: r.Terms}, err
	case address.Chart:
		indexed, err := chart.Dial(r.Address.URL(), chart.Access{Username: k.username, Password: k.password, CA: r.Client.Access.CA, UsersOwn: usersOwn})
		return &helm.Origin{Shelf: helm.Indexed{Repository: indexed, Registries: r.Client}, Terms: r.Terms}, err
	case address.PushedChart:
		return &helm.Origin{Shelf: helm.Pushed{Client: r.Client, Repository: r.Address.Repository}, Terms: r.Terms}, nil
	default:
		return &helm.Origin{Shelf: helm.Local(r.Address.Text), Terms: r.Terms}, nil
	}
}
