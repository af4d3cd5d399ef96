package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
)

// run is for the child alone: nothing here bounds what a chart can take.
func (j job) run() (*Rendered, error) {
	values, err := loader.LoadValues(bytes.NewReader(j.Options.Values))
	if err != nil {
		return nil, fmt.Errorf("the values: %w", err)
	}
	c, err := load(j.Files, values)
	if err != nil {
		return nil, err
	}
	merged, err := util.CoalesceValues(c, values)
	if err != nil {
		return nil, err
	}
	if err := util.ValidateAgainstSchema(c, merged); err != nil {
		return nil, fmt.Errorf("the values do not fit the values.schema.json of %w", err)
	}
	var outputs [2]map[string]string
	for i := range outputs {
		if outputs[i], err = j.render(c, chances[i]); err != nil {
			return nil, err
		}
	}
	files, err := stableCRDs(outputs[0], outputs[1])
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%w%s", ErrNoCRDs, switchHint(c, merged))
	}
	return &Rendered{Name: c.Name(), Version: c.Metadata.Version, AppVersion: c.AppVersion(), Files: files}, nil
}

// load returns the chart with those subcharts that the values enable.
func load(files []File, values map[string]any) (*helm.Chart, error) {
	buffered := make([]*archive.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
	}
	c, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, err
	}
	for _, each := range family(c) {
		slices.SortFunc(each.Dependencies(), compareCharts) // Helm loads them in the order of a map.
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, err
	}
	for _, each := range family(c) {
		if err := cmp.Or(checkDependencies(each), isolateSchema(each)); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// family returns a chart, and all below it.
func family(c *helm.Chart) []*helm.Chart {
	charts := []*helm.Chart{c}
	for _, sub := range c.Dependencies() {
		charts = append(charts, family(sub)...)
	}
	return charts
}

func compareCharts(a, b *helm.Chart) int {
	return cmp.Or(cmp.Compare(a.Name(), b.Name()), slices.CompareFunc(a.Raw, b.Raw, func(a, b *common.File) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), bytes.Compare(a.Data, b.Data))
	}))
}

func checkDependencies(c *helm.Chart) error {
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *helm.Chart) bool { return sub.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s depends on %s, which its charts/ lacks: run `helm dependency build`, or use the packaged chart",
			c.Name(), strings.Join(missing, ", "))
	}
	return nil
}

// isolateSchema drops a schema of values that refers to a URL or a file, which Helm would read.
func isolateSchema(c *helm.Chart) error {
	if c.Schema == nil {
		return nil
	}
	const name = "file:///values.schema.json" // as Helm has it
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if err == nil {
		err = compiler.AddResource(name, schema)
	}
	if err == nil {
		_, err = compiler.Compile(name)
	}
	if _, outside := errors.AsType[*jsonschema.LoadURLError](err); outside {
		c.Schema = nil
	} else if err != nil {
		return fmt.Errorf("the values.schema.json of %s: %w", c.Name(), err)
	}
	return nil
}

// render returns the files of crds/ and the output of the templates, by their paths in the chart.
func (j job) render(c *helm.Chart, chance chance) (map[string]string, error) {
	values, _ := loader.LoadValues(bytes.NewReader(j.Options.Values)) // They were read before, but templates can change them.
	release := common.ReleaseOptions{
		Name: cmp.Or(j.Options.ReleaseName, c.Name()), Namespace: cmp.Or(j.Options.Namespace, "default"), Revision: 1, IsInstall: true,
	}
	top, err := util.ToRenderValuesWithSchemaValidation(c, values, release, capabilities(), true)
	if err != nil {
		return nil, err
	}
	rendered, err := engine.Engine{CustomTemplateFuncs: chance.functions()}.RenderWithContext(context.Background(), c, top)
	if err != nil {
		return nil, fmt.Errorf("the chart does not render with these values: %w", err)
	}
	for _, crd := range c.CRDObjects() {
		rendered[filepath.ToSlash(crd.Filename)] = string(crd.File.Data)
	}
	output, size := map[string]string{}, 0
	for name, content := range rendered {
		if size += len(content); size > j.Limits.Output {
			return nil, fmt.Errorf("the chart's output is past the limit of %d MiB", j.Limits.Output>>20)
		}
		if !strings.HasSuffix(name, "NOTES.txt") {
			output[strings.TrimPrefix(name, c.Name()+"/")] = content
		}
	}
	return output, nil
}
