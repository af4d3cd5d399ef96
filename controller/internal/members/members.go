// Package members is a hub's side of its members: who they are, what each
// reports, and the few writes that it gets. Every request runs in the
// background, so a member that hangs holds up no other. No credential leaves it.
package members

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A secret is what is kept of a member's Secret.
type secret struct {
	labels     labels.Set
	kubeconfig string
}

func keepSecret(s *corev1.Secret) secret {
	return secret{s.Labels, cmp.Or(string(s.Data[Key]), string(s.Data[clusterAPIKey]))}
}

// A Fleet is the members of a hub. It is safe for concurrent use.
type Fleet struct {
	// secrets returns them by name.
	secrets func() (map[string]secret, error)
	// connect makes a link that ends with the fleet, if not before.
	connect func(kubeconfig string) *link

	mu sync.Mutex
	// links are by the name of their Secret.
	links map[string]*link
}

// Follow watches the members' Secrets in one namespace of the hub until ctx ends. Given some, it takes those instead.
// It calls changed with an export on which a member has news, or with "" for all.
func Follow(ctx context.Context, hub client.WithWatch, namespace string, given []corev1.Secret, changed func(export string)) *Fleet {
	f := &Fleet{links: map[string]*link{}}
	f.connect = func(kubeconfig string) *link { return connect(ctx, kubeconfig, changed) }
	if given != nil {
		fixed := map[string]secret{}
		for i := range given {
			fixed[given[i].Name] = keepSecret(&given[i])
		}
		f.secrets = func() (map[string]secret, error) { return fixed, nil }
		return f
	}
	secrets := &mirror.Mirror[*corev1.Secret, secret]{
		Client: hub, List: &corev1.SecretList{}, Options: []client.ListOption{client.InNamespace(namespace), client.HasLabels{v1alpha1.MemberLabel}},
		Renew: 10 * time.Minute, Keep: keepSecret, Changed: func(string) { changed("") },
	}
	f.secrets = secrets.All
	go secrets.Run(ctx)
	return f
}

// A Member is a cluster, as its Secret describes it.
type Member struct {
	Name string

	// labels are those of its Secret. There are several only where several Secrets claim its name.
	labels []labels.Set
	link   *link
	// fault is why there is no working link.
	fault error
}

// Matches reports whether a selector picks the member.
func (m Member) Matches(selector labels.Selector) bool {
	return slices.ContainsFunc(m.labels, func(set labels.Set) bool { return selector.Matches(set) })
}

// Members returns them, and sees to it that each is watched. It fails while the Secrets are not known for sure.
func (f *Fleet) Members() ([]Member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	secrets, err := f.secrets()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(f.links, func(name string, l *link) bool {
		s, exists := secrets[name]
		outdated := !exists || s.kubeconfig != l.kubeconfig
		if outdated {
			l.stop()
		}
		return outdated
	})
	byMember := make(map[string][]string, len(secrets))
	for name, s := range secrets {
		member := cmp.Or(s.labels[v1alpha1.MemberLabel], name[:min(len(name), maxName)])
		byMember[member] = append(byMember[member], name)
	}
	members := make([]Member, 0, len(byMember))
	for member, names := range byMember {
		m := Member{Name: member}
		for _, name := range names {
			m.labels = append(m.labels, secrets[name].labels)
		}
		m.link, m.fault = f.linkOf(names, secrets[names[0]])
		members = append(members, m)
	}
	return members, nil
}

// maxName is the length of a label's value.
const maxName = 63

// linkOf is given the names of the Secrets that claim one member, and the first of them.
func (f *Fleet) linkOf(names []string, s secret) (*link, error) {
	name := names[0]
	switch {
	case len(names) > 1:
		slices.Sort(names)
		return nil, fmt.Errorf("the Secrets %s all have its name in the label %s: keep one", strings.Join(names, ", "), v1alpha1.MemberLabel)
	case s.labels[v1alpha1.MemberLabel] == "":
		return nil, fmt.Errorf("the Secret %s has no name in its label %s", name, v1alpha1.MemberLabel)
	case f.links[name] == nil:
		f.links[name] = f.connect(s.kubeconfig)
	}
	if err := f.links[name].fault; err != nil {
		return nil, fmt.Errorf("the Secret %s is refused: %w", name, err)
	}
	return f.links[name], nil
}
