package recipe

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Book is some recipes, sorted by name.
type Book []*Recipe

//go:embed recipes
var embedded embed.FS

// Embedded returns the recipes in the binary. They are tested, hence the panic.
var Embedded = sync.OnceValue(func() Book {
	b, err := read(embedded, "recipes", "")
	if err != nil {
		panic(err)
	}
	return b
})

// With returns the book with the recipes of a folder, each of which replaces its namesake.
func (b Book) With(folder string) (Book, error) {
	own, err := read(os.DirFS(folder), ".", folder)
	if err != nil {
		return nil, err
	}
	all := append(slices.DeleteFunc(slices.Clone(b), func(r *Recipe) bool { return own.Named(r.Name) != nil }), own...)
	return all.sorted(), nil
}

func (b Book) sorted() Book {
	slices.SortFunc(b, func(x, y *Recipe) int { return cmp.Compare(x.Name, y.Name) })
	return b
}

func read(files fs.FS, folder, shownAs string) (b Book, _ error) {
	entries, err := fs.ReadDir(files, folder)
	if err != nil {
		return nil, fmt.Errorf("the recipes in %s: %w", shownAs, err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || !manifest.HasExtension(entry.Name()) {
			continue
		}
		r, err := readFile(files, path.Join(folder, entry.Name()))
		if err == nil && b.Named(r.Name) != nil {
			err = fmt.Errorf("another file has the name %s too", r.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("the recipe %s: %w", filepath.Join(shownAs, entry.Name()), err)
		}
		b = append(b, r)
	}
	return b.sorted(), nil
}

func readFile(files fs.FS, name string) (*Recipe, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	r := &Recipe{}
	if err := yaml.UnmarshalStrict(data, r); err != nil {
		return nil, err
	}
	return r, r.check()
}

// Named returns a recipe, or nil.
func (b Book) Named(name string) *Recipe {
	return b.first(func(r *Recipe) bool { return r.Name == name })
}

// For returns the recipe of an export's name, or else that of its source, or nil.
func (b Book) For(export string, source address.Address) *Recipe {
	if r := b.Named(export); r != nil {
		return r
	}
	return b.first(func(r *Recipe) bool { return r.hasSource(source) })
}

func (b Book) first(matches func(*Recipe) bool) *Recipe {
	if i := slices.IndexFunc(b, matches); i >= 0 {
		return b[i]
	}
	return nil
}

// Complete returns a copy of a spec, with the terms that it leaves to a recipe. It is for a Git or chart source.
func (b Book) Complete(export string, spec *v1alpha1.CrdExtensionSpec, source address.Address) *v1alpha1.CrdExtensionSpec {
	spec = spec.DeepCopy()
	if r := b.For(export, source); r != nil {
		r.supply(spec, source)
	}
	return spec
}
