package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// takeTerms are the commands that make releases of a Git repository or a chart that is named to them.
var takeTerms = []string{"add", "convert", "diff", "explain", "import", "mirror", "openapi", "pull", "require", "serve", "show", "validate", "versions"}

// termFlags say how releases are made of a source that the command line names.
type termFlags struct {
	values, sets []string
	crds         v1alpha1.CRDSelector
	// recipes is a folder.
	recipes string
}

func (f *termFlags) addTo(root *cobra.Command) {
	root.PersistentFlags().StringVar(&f.recipes, "recipes", "", "a `folder` with recipes of your own (default: $CRDPM_RECIPES)")
	for _, name := range takeTerms {
		cmd, _, _ := root.Find([]string{name}) // It is there.
		cmd.Flags().StringArrayVar(&f.values, "values", nil, "a `file` with values for a chart; repeatable")
		cmd.Flags().StringArrayVar(&f.sets, "set", nil, "a `key=value` for a chart; repeatable")
		cmd.Flags().StringArrayVar(&f.crds.Include, "include", nil, "take only the CRDs of a source whose names match this `glob`; repeatable")
		cmd.Flags().StringArrayVar(&f.crds.Exclude, "exclude", nil, "leave out those that match this `glob`; repeatable")
	}
}

// readTerms reads the files that those flags name.
func (a *app) readTerms() (err error) {
	f := &a.termFlags
	if f.recipes == "" {
		f.recipes = os.Getenv("CRDPM_RECIPES")
	}
	if f.recipes != "" {
		if a.ownRecipes, err = recipe.Embedded().With(f.recipes); err != nil {
			return err
		}
	}
	if len(f.crds.Include)+len(f.crds.Exclude) > 0 {
		a.terms.CRDs = &f.crds
	}
	if len(f.values)+len(f.sets) > 0 {
		values, err := chart.Values(f.values, f.sets)
		if err != nil {
			return fmt.Errorf("--values and --set: %w", err)
		}
		a.terms.Helm = &v1alpha1.HelmTerms{Values: &apiextensionsv1.JSON{Raw: values}}
	}
	return nil
}

// recipes returns the embedded ones, with the user's own.
func (a *app) recipes() recipe.Book {
	if a.ownRecipes != nil {
		return a.ownRecipes
	}
	return recipe.Embedded()
}

// load reads CrdExtensions and APIRequirements, and writes out what the user's own recipes supply.
func (a *app) load(namespace string, files []string) (cluster.Objects, error) {
	if len(files) == 0 {
		return cluster.Objects{}, nil
	}
	return declared.LoadWith(a.stdin, namespace, files, func(e *v1alpha1.CrdExtension) {
		if at, err := address.Parse(e.Spec.Source); err == nil && at.Kind != address.Registry && a.ownRecipes != nil {
			e.Spec = *a.ownRecipes.Complete(e.Name, &e.Spec, at)
		}
	})
}
