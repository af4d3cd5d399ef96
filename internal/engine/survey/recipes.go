package survey

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// An Inventory sorts the CRDs that crdpm does not manage by the recipe that knows them.
type Inventory struct {
	Known []Known
	// Unknown names the CRDs of no recipe, and Provided those that the cluster's provider goes on writing.
	Unknown, Provided []string
}

// Known is an API of the cluster that has a recipe.
type Known struct {
	*recipe.Recipe
	// Noted is the application's version by its CRDs' labels, or zero.
	Noted release.Version
	// Webhook is where its CRDs' conversion webhook is, or nil.
	Webhook *v1alpha1.ConversionWebhook
	// ReleaseName and Namespace are those of the Helm release that has its CRDs, if one does.
	ReleaseName, Namespace string
}

// Recipes takes the inventory. It reads whole only the CRDs of groups that some recipe has.
func Recipes(ctx context.Context, cluster kube.Reader, book recipe.Book) (*Inventory, error) {
	inventory, managed := &Inventory{}, map[string]bool{}
	view, err := cluster.CRDs(ctx, func(name, export string) bool {
		if managed[export] = true; export != "" || crd.Group(name) == v1alpha1.GroupVersion.Group {
			return false
		}
		inventory.Unknown = append(inventory.Unknown, name)
		return slices.ContainsFunc(book, func(r *recipe.Recipe) bool { return slices.Contains(r.Groups, crd.Group(name)) })
	})
	if err != nil {
		return nil, err
	}
	for _, r := range book {
		crds := view.Where(func(c *live.CRD) bool {
			return r.Has(c.Name, c.Spec.Names.Kind) && slices.Contains(inventory.Unknown, c.Name)
		})
		if len(crds) == 0 || managed[r.Name] {
			continue
		}
		provided := slices.ContainsFunc(crds, func(c *live.CRD) bool { return c.Installer().Provider })
		for _, c := range crds {
			if inventory.Unknown = slices.DeleteFunc(inventory.Unknown, func(name string) bool { return name == c.Name }); provided {
				inventory.Provided = append(inventory.Provided, c.Name)
			}
		}
		if !provided {
			inventory.Known = append(inventory.Known, known(r, crds))
		}
	}
	return inventory, nil
}

func known(r *recipe.Recipe, crds []*live.CRD) Known {
	k := Known{Recipe: r}
	for _, c := range crds {
		if noted, err := release.ParseVersion(c.Labels["app.kubernetes.io/version"]); err == nil {
			k.Noted = noted
		}
		if hook := c.Webhook(); hook != nil {
			k.Webhook = placeOf(hook)
		}
		if helm, ok := live.HelmReleaseOf(c); ok && helm.Namespace != "" {
			k.ReleaseName, k.Namespace = helm.Name, helm.Namespace
		}
	}
	return k
}

// placeOf leaves the path as published, since each CRD may have its own.
func placeOf(hook *apiextensionsv1.WebhookClientConfig) *v1alpha1.ConversionWebhook {
	if hook.Service == nil {
		return &v1alpha1.ConversionWebhook{URL: ptr.Deref(hook.URL, "")}
	}
	return &v1alpha1.ConversionWebhook{Service: &v1alpha1.WebhookService{Namespace: hook.Service.Namespace, Name: hook.Service.Name, Port: ptr.Deref(hook.Service.Port, 0)}}
}
