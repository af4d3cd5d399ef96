package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/internal/engine/live"
)

// maxHelmRecord bounds one that is unpacked. Packed, it fits a Secret.
const maxHelmRecord = 64 << 20

// A helmRevision is one record of a release, as Helm stores it.
type helmRevision struct {
	labels labels.Set
	packed []byte
}

// HelmReleases returns those of all namespaces that keep a deployed revision in a Secret. It reads no record.
func (k *Client) HelmReleases(ctx context.Context) (releases []live.HelmRelease, _ error) {
	secrets, err := k.listMetadata(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), "owner=helm,status=deployed")
	for i := range secrets {
		releases = append(releases, live.HelmRelease{Namespace: secrets[i].Namespace, Name: secrets[i].Labels["name"]})
	}
	return releases, err
}

// HelmRecord looks in the release's namespace, and then where Flux keeps it.
func (k *Client) HelmRecord(ctx context.Context, r live.HelmRelease) (none live.HelmRecord, _ error) {
	named, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": r.Name})
	if err != nil {
		return none, err
	}
	standing := metav1.ListOptions{LabelSelector: named.String() + ",status notin (superseded,uninstalled)"}
	revisions, err := k.helmRevisions(ctx, r.Namespace, standing)
	if err == nil && len(revisions) == 0 && r.Home != "" {
		revisions, err = k.helmRevisions(ctx, r.Home, standing)
	}
	if len(revisions) == 0 {
		return none, err
	}
	current, last := slices.MaxFunc(revisions, helmRevision.compare), slices.MaxFunc(revisions, helmRevision.compareAge)
	record, err := current.unpack()
	if err != nil || current.compareAge(last) == 0 {
		return record, err
	}
	later, err := last.unpack()
	record.Later = &later
	return record, err
}

func (r helmRevision) unpack() (live.HelmRecord, error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(r.packed)))
	if err != nil {
		return live.HelmRecord{}, err
	}
	var release struct {
		Chart    struct{ Metadata struct{ Name string } }
		Manifest string
	}
	err = json.NewDecoder(io.LimitReader(unpacked, maxHelmRecord)).Decode(&release)
	return live.HelmRecord{Chart: release.Chart.Metadata.Name, Manifest: []byte(release.Manifest)}, err
}

// helmRevisions looks where Helm keeps them by default, and then where it can be told to.
func (k *Client) helmRevisions(ctx context.Context, namespace string, which metav1.ListOptions) (revisions []helmRevision, _ error) {
	secrets, err := k.core.Secrets(namespace).List(ctx, which)
	if err != nil {
		return nil, err
	}
	for _, s := range secrets.Items {
		revisions = append(revisions, helmRevision{s.Labels, s.Data["release"]})
	}
	if revisions != nil {
		return revisions, nil
	}
	configMaps, err := k.core.ConfigMaps(namespace).List(ctx, which)
	if err != nil {
		return nil, err
	}
	for _, m := range configMaps.Items {
		revisions = append(revisions, helmRevision{m.Labels, []byte(m.Data["release"])})
	}
	return revisions, nil
}

// compare puts the last deployed revision above any that failed later.
func (r helmRevision) compare(other helmRevision) int {
	rank := func(r helmRevision) int {
		if r.labels["status"] == "deployed" {
			return 1
		}
		return 0
	}
	return cmp.Or(rank(r)-rank(other), r.compareAge(other))
}

// compareAge puts the later revision above.
func (r helmRevision) compareAge(other helmRevision) int {
	own, _ := strconv.Atoi(r.labels["version"])
	others, _ := strconv.Atoi(other.labels["version"])
	return cmp.Compare(own, others)
}
