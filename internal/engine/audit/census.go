package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
)

const (
	listsAtOnce = 8
	// webhooksAtOnce is more, so that the CRDs of a webhook that hangs are waited for together.
	webhooksAtOnce = 32
	// patience is how long one page may take, and webhookPatience how long where a conversion webhook may be holding it up.
	patience, webhookPatience = 30 * time.Second, 5 * time.Second

	maxReason = 300
)

var errHangs = errors.New("no answer")

// takeCensus reads the metadata of every object. What fails costs only its CRD's row.
// Webhooks have their turn apart, so that none seems slow because the audit keeps the server busy.
func takeCensus(ctx context.Context, cluster kube.Reader, subjects []*subject) {
	each := func(atOnce int, subjects []*subject, look func(*subject)) {
		_ = parallel.Each(ctx, atOnce, subjects, func(_ context.Context, s *subject) error { look(s); return nil }) // The caller heeds the context.
	}
	each(listsAtOnce, plan.Only(subjects, func(s *subject) bool { return !s.converts() }), func(s *subject) {
		_, _ = s.count(ctx, cluster, patience) // The row has the error.
	})
	each(webhooksAtOnce, plan.Only(subjects, (*subject).converts), func(s *subject) {
		sample, err := s.count(ctx, cluster, webhookPatience)
		s.tryWebhook(ctx, cluster, sample, err)
	})
}

// count returns one of the objects, if there is any.
func (s *subject) count(ctx context.Context, cluster kube.Reader, patience time.Duration) (sample *kube.Header, err error) {
	defer func() {
		if err != nil {
			s.row.Unknown = reasonOf(err)
		}
	}()
	version := s.Preferred()
	if s.Storage().Served {
		version = s.Storage().Name // That needs the fewest conversions.
	}
	if version == "" {
		return nil, errors.New("no version is served")
	} else if s.Status.AcceptedNames.Plural == "" {
		return nil, cmp.Or(s.Trouble(), errors.New("it is not established"))
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(patience, func() { cancel(fmt.Errorf("%w within %s", errHangs, patience)) })
	defer stalled.Stop()
	objects := 0
	err = cluster.EachHeader(ctx, kube.ObjectsOf(s.CRD, version), func(before int, page []kube.Header) {
		stalled.Reset(patience)
		if before == 0 {
			s.orphaned = 0
		}
		objects = before + len(page)
		for _, h := range page {
			s.noteManagers(h)
		}
		if sample == nil && len(page) > 0 {
			sample = new(page[0])
		}
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	s.row.Objects = &objects
	return sample, nil
}

func (s *subject) noteManagers(h kube.Header) {
	orphaned := false
	for _, entry := range h.ManagedFields {
		if version := path.Base(entry.APIVersion); s.Version(version) == nil {
			if orphaned = true; !slices.Contains(s.gone, version) {
				s.gone = append(s.gone, version)
			}
		}
	}
	if orphaned {
		s.orphaned++
	}
}

func reasonOf(err error) string {
	switch {
	case kube.LacksRights(err):
		return "you may not list them"
	case errors.Is(err, kube.ErrWebhook):
		return "the conversion webhook fails"
	}
	return text.Clip(err.Error(), maxReason)
}
