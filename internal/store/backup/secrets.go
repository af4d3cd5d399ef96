package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const (
	// backupLabel is on each part of a backup, and holds the backup's name.
	backupLabel = "crdpm.dev/backup"
	// seriesLabel is on each part of a backup that has a series.
	seriesLabel = "crdpm.dev/backup-series"
	secretType  = "crdpm.dev/backup"
	secretKey   = "backup.yaml"

	// partSize stays clear of the 1 MiB that a Secret may hold.
	partSize       = 768 << 10
	requestTimeout = 90 * time.Second
)

// Secrets returns a Store that cuts each backup into as many immutable Secrets
// of a namespace as it takes. A location is the value of their label
// crdpm.dev/backup; in order of name, their data join to the backup.
//
// It needs the right to create Secrets, and for a series to list and delete them.
// The parts that a failed Save has written stay, as a backup that is cut off.
func Secrets(config *rest.Config, namespace string) (Store, error) {
	s, err := newSecrets(config, namespace)
	if err != nil {
		return nil, err
	}
	return s, nil
}

type secrets struct {
	namespace string
	client    corev1client.SecretInterface
	metadata  metadata.ResourceInterface
}

func newSecrets(config *rest.Config, namespace string) (*secrets, error) {
	if namespace == "" {
		return nil, errors.New("backups in Secrets need a namespace")
	}
	config = rest.CopyConfig(config)
	config.QPS = -1 // There is one request at a time.
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	heads, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &secrets{
		namespace,
		core.Secrets(namespace),
		heads.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace),
	}, nil
}

func partName(backup string, part int) string { return fmt.Sprintf("%s-%05d", backup, part) }

func (s *secrets) Save(ctx context.Context, h Header, fill func(func(map[string]any) error) error) (string, error) {
	return save(ctx, h, fill, "Secrets of the namespace "+s.namespace, func(o opening) (draft, error) {
		plural, _, _ := strings.Cut(o.CRD, ".")
		d := &secretDraft{ctx: ctx, secrets: s, name: "backup-" + slug(plural, 30) + "-" + o.stamp(), labels: map[string]string{}}
		d.labels[backupLabel] = d.name
		if o.series != "" {
			d.labels[seriesLabel] = o.series
			if list, err := s.metadata.List(ctx, metav1.ListOptions{LabelSelector: seriesLabel + "=" + o.series}); err == nil {
				d.earlier = list.Items
			}
		}
		return d, nil
	})
}

func (s *secrets) Check(ctx context.Context) error {
	trial := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "backup-"}, Type: secretType}
	if _, err := s.client.Create(ctx, trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return fmt.Errorf("no backup can be made in Secrets of the namespace %s: %w", s.namespace, err)
	}
	return nil
}

type secretDraft struct {
	*secrets
	ctx     context.Context
	name    string
	labels  map[string]string
	parts   int
	pending bytes.Buffer
	// earlier are the parts of the backups that it replaces.
	earlier []metav1.PartialObjectMetadata
}

// Write always holds the last bytes back, so that only commit completes a backup.
func (d *secretDraft) Write(p []byte) (int, error) {
	d.pending.Write(p)
	for d.pending.Len() > partSize {
		if err := d.createPart(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (d *secretDraft) commit() (string, error) {
	if err := d.createPart(); err != nil {
		return "", err
	}
	for _, part := range d.earlier {
		_ = d.client.Delete(d.ctx, part.Name, metav1.DeleteOptions{}) // One too many does no harm.
	}
	return d.name, nil
}

func (d *secretDraft) discard() {}

func (d *secretDraft) createPart() error {
	d.parts++
	_, err := d.client.Create(d.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: partName(d.name, d.parts), Labels: d.labels},
		Type:       secretType,
		Immutable:  new(true),
		Data:       map[string][]byte{secretKey: d.pending.Next(partSize)},
	}, metav1.CreateOptions{FieldManager: "crdpm"})
	return err
}

// InSecrets returns the named backups in the Secrets of a namespace, or without names all of them.
func InSecrets(ctx context.Context, config *rest.Config, namespace string, names ...string) ([]Source, error) {
	s, err := newSecrets(config, namespace)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		if names, err = s.names(ctx); err != nil {
			return nil, fmt.Errorf("listing the backups in Secrets of the namespace %s: %w", namespace, err)
		}
	}
	sources := make([]Source, len(names))
	for i, name := range names {
		sources[i] = Source{Location: name, Namespace: namespace, open: func(ctx context.Context) (io.ReadCloser, error) {
			return io.NopCloser(&partReader{secrets: s, ctx: ctx, name: name}), nil
		}}
	}
	return sources, nil
}

func (s *secrets) names(ctx context.Context) ([]string, error) {
	list, err := s.metadata.List(ctx, metav1.ListOptions{LabelSelector: backupLabel})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, part := range list.Items {
		names = append(names, part.Labels[backupLabel])
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// A partReader reads up to the first part that is absent.
type partReader struct {
	*secrets
	ctx   context.Context
	name  string
	parts int
	rest  bytes.Reader
}

func (r *partReader) Read(p []byte) (int, error) {
	for r.rest.Len() == 0 {
		part, err := r.client.Get(r.ctx, partName(r.name, r.parts+1), metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err) && r.parts == 0:
			return 0, fmt.Errorf("there is no Secret %s: `crdpm restore` lists the backups", partName(r.name, 1))
		case apierrors.IsNotFound(err):
			return 0, io.EOF
		case err != nil:
			return 0, err
		}
		r.parts++
		r.rest.Reset(part.Data[secretKey])
	}
	return r.rest.Read(p)
}
