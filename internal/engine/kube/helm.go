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

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// maxHelmRecord bounds one that is unpacked. Packed, it fits a Secret.
const maxHelmRecord = 64 << 20

// A helmRecord is one revision of a release, as Helm stores it.
type helmRecord struct {
	labels labels.Set
	packed []byte
}

// HelmManifest returns the manifest from which a release's next upgrade starts.
// It reports false if the namespace has no record of a release that is installed.
func (k *Client) HelmManifest(ctx context.Context, namespace, name string) (_ []byte, found bool, _ error) {
	named, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name})
	if err != nil {
		return nil, false, err
	}
	records, err := k.helmRecords(ctx, namespace, metav1.ListOptions{LabelSelector: named.String() + ",status notin (superseded,uninstalled)"})
	if len(records) == 0 {
		return nil, false, err
	}
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(slices.MaxFunc(records, helmRecord.compare).packed)))
	if err != nil {
		return nil, false, err
	}
	var release struct {
		Manifest string `json:"manifest"`
	}
	err = json.NewDecoder(io.LimitReader(unpacked, maxHelmRecord)).Decode(&release)
	return []byte(release.Manifest), true, err
}

// helmRecords looks where Helm keeps them by default, and then where it can be told to.
func (k *Client) helmRecords(ctx context.Context, namespace string, which metav1.ListOptions) (records []helmRecord, _ error) {
	secrets, err := k.core.Secrets(namespace).List(ctx, which)
	if err != nil {
		return nil, err
	}
	for _, s := range secrets.Items {
		records = append(records, helmRecord{s.Labels, s.Data["release"]})
	}
	if records != nil {
		return records, nil
	}
	configMaps, err := k.core.ConfigMaps(namespace).List(ctx, which)
	if err != nil {
		return nil, err
	}
	for _, m := range configMaps.Items {
		records = append(records, helmRecord{m.Labels, []byte(m.Data["release"])})
	}
	return records, nil
}

// compare puts the last deployed revision above any that failed later.
func (r helmRecord) compare(other helmRecord) int {
	rank := func(r helmRecord) (deployed, revision int) {
		if r.labels["status"] == "deployed" {
			deployed = 1
		}
		revision, _ = strconv.Atoi(r.labels["version"])
		return deployed, revision
	}
	aDeployed, aRevision := rank(r)
	bDeployed, bRevision := rank(other)
	return cmp.Or(aDeployed-bDeployed, aRevision-bRevision)
}
