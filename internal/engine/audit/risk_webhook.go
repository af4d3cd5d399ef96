package audit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// converts reports whether the API server ever has a reason to call a conversion webhook.
func (s *subject) converts() bool { return s.Webhook() != nil && len(s.Spec.Versions) > 1 }

// hasOneSchema is false for one that takes fields which it does not name: a webhook may be moving those.
func hasOneSchema(c *live.CRD) bool {
	open := c.Spec.PreserveUnknownFields
	crd.Walk(crd.Schema(c.Storage(), nil), func(_ fieldpath.Path, node *apiextensionsv1.JSONSchemaProps) bool {
		open = open || crd.IsOpen(node)
		return !open
	})
	return !open && !slices.ContainsFunc(c.Spec.Versions, func(v live.APIVersion) bool { return !reflect.DeepEqual(v.Schema, c.Storage().Schema) })
}

// tryWebhook reads an object through two versions, of which it is stored in one at most. Only
// that proves that the API server reaches the webhook. Err is what counting the objects ended with.
func (s *subject) tryWebhook(ctx context.Context, cluster kube.Reader, sample *kube.Header, err error) {
	ctx, cancel := context.WithTimeout(ctx, webhookPatience)
	defer cancel()
	if served := s.row.Served; sample != nil && len(served) > 1 {
		for i := 0; i < len(served) && err == nil; i++ {
			err = cluster.Fetch(ctx, kube.ObjectsOf(s.CRD, served[i]), *sample)
		}
		if err == nil {
			return
		}
	}
	switch {
	case errors.Is(err, errHangs) || errors.Is(err, context.DeadlineExceeded):
		s.fault = "it hangs"
	case errors.Is(err, kube.ErrWebhook):
		// What comes before names the kind, and would keep the CRDs of one webhook apart.
		_, s.fault, _ = strings.Cut(err.Error(), " failed: ")
		if s.fault == "" {
			s.fault = err.Error()
		}
	default:
		s.fault = cluster.WebhookFault(ctx, s.CRD)
		s.untried = s.fault == ""
	}
}

func webhookDown(subjects []*subject) (risks []Risk) {
	for _, s := range subjects {
		if s.fault == "" {
			continue
		}
		where, look := s.webhookPlace()
		cause := fmt.Sprintf("The conversion webhook at %s does not answer (%s), so each request fails that needs a conversion. Bring it back.",
			where, text.Clip(s.fault, maxReason))
		if how, ops := s.withoutWebhook(); ops != nil {
			risks = append(risks, s.risk(WebhookDown, cause+" If it is gone for good, "+how, jsonPatch(ops)))
		} else {
			risks = append(risks, s.risk(WebhookDown, cause+" Nothing else is safe. Start here:", look))
		}
	}
	return risks
}

// webhookPlace returns where the webhook should be, and the command that shows it.
func (s *subject) webhookPlace() (string, mend) {
	hook := s.Webhook()
	if at := hook.Service; at != nil {
		return "the Service " + at.Namespace + "/" + at.Name,
			always("kubectl describe service -n " + text.ShellWord(at.Namespace) + " -- " + text.ShellWord(at.Name))
	}
	host := "a URL"
	if u, err := url.Parse(*hook.URL); err == nil {
		host = u.Host
	}
	return host, forCRDs("kubectl get crd", "-o "+text.ShellWord("custom-columns=CRD:.metadata.name,URL:.spec.conversion.webhook.clientConfig.url"))
}

// withoutWebhook returns the patch that removes it, if no stored object needs it. A CRD of crdpm's would get it back.
func (s *subject) withoutWebhook() (how string, ops []string) {
	const none = `{"op":"replace","path":"/spec/conversion","value":{"strategy":"None"}}`
	storage := s.Storage()
	switch {
	case !s.Foreign():
		return "", nil
	case s.alike:
		return "do without it, since all versions have one schema:", []string{none}
	case !storage.Served || !slices.Equal(s.Status.StoredVersions, []string{storage.Name}):
		return "", nil
	}
	for i, v := range s.Spec.Versions {
		if v.Served && !v.Storage {
			ops = append(ops, fmt.Sprintf(`{"op":"test","path":"/spec/versions/%d/name","value":%q},{"op":"replace","path":"/spec/versions/%[1]d/served","value":false}`, i, v.Name))
		}
	}
	return "serve only " + storage.Name + ", in which all objects are stored:", append(ops, none)
}

func untriedWebhooks(subjects []*subject) (gaps []string) {
	var names []string
	for _, s := range subjects {
		if s.untried {
			names = append(names, s.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []string{fmt.Sprintf("No fault shows in the conversion webhook of %s, but there was no object to try it on through the API server.", text.List(names, 3))}
}
