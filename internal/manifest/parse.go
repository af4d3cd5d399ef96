package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/crdpm/crdpm/internal/text/plainjson"
)

// A Parser reads files that count towards one limit. The zero Parser works, and
// is safe for concurrent use.
type Parser struct {
	expansion atomic.Int64 // what aliases have added so far
}

// Parse reads the objects of one file. The items of a list are returned in the
// list's place. A file that is empty, or holds only things other than
// Kubernetes objects, is an error, unless it is a kustomization or a chart's
// own file: a shell's wildcard picks those up.
func (p *Parser) Parse(file string, data []byte) ([]Object, error) {
	return p.parse(source{name: file, data: data})
}

// ParseInFolder is [Parser.Parse] for a file that nobody named, and that may be something else than a manifest.
func (p *Parser) ParseInFolder(file string, data []byte) ([]Object, error) {
	return p.parse(source{name: file, data: data, inFolder: true})
}

// Parse is [Parser.Parse] for a file that stands alone.
func Parse(file string, data []byte) ([]Object, error) { return new(Parser).Parse(file, data) }

// commentedOut matches a file that is empty on purpose: its object is a comment, or its template gave none.
var commentedOut = regexp.MustCompile(`(?m)^\s*#[#\s]*(apiVersion|Source):`)

func (p *Parser) parse(s source) ([]Object, error) {
	text, err := toText(s.name, s.data)
	if err != nil {
		return nil, err
	}
	documents, err := split(s.name, text)
	if err != nil {
		return nil, err
	}
	values, err := collect(documents, document.values)
	if err != nil {
		return nil, err
	}
	// Until it is encoded, what an alias repeats takes little memory.
	for _, v := range values {
		if v.expansion > 0 && p.expansion.Add(int64(v.expansion)) > MaxTotalExpansion {
			return nil, v.origin.errorf("%w", errTooManyAliases)
		}
	}
	values = slices.DeleteFunc(values, func(v value) bool { return v.content == nil })
	manifests := slices.DeleteFunc(slices.Clone(values), value.isForeign)
	switch {
	case len(manifests) > 0:
		return collect(manifests, value.objects)
	case isToolFile(s.name), s.inFolder && commentedOut.MatchString(text):
		return nil, nil
	case len(values) == 0:
		return nil, Origin{File: s.name}.errorf("is empty or holds only comments: if it was generated or downloaded, that step failed")
	case !s.inFolder:
		return nil, values[0].origin.errorf("holds no Kubernetes object: an object has an apiVersion and a kind")
	}
	return nil, nil
}

// objects returns the object that v is, or the objects that it lists.
func (v value) objects() ([]Object, error) {
	fields, _ := v.content.(map[string]any)
	o := Object{
		Origin:     v.origin,
		APIVersion: stringAt(fields, "apiVersion"),
		Kind:       stringAt(fields, "kind"),
		place:      cmp.Or(v.item, &place{document: v.document}),
	}
	if o.APIVersion == "" || o.Kind == "" {
		return nil, v.damage()
	}
	items, hasItems := fields["items"]
	if o.Kind == "List" || hasItems && strings.HasSuffix(o.Kind, "List") && stringAt(fields, "metadata", "name") == "" {
		list, ok := items.([]any)
		if !ok && (items != nil || !hasItems) {
			return nil, o.Errorf(`has no list of "items": it may be cut off`)
		}
		return v.flatten(o, list)
	}
	if action, ok := templateWithin(fields); ok {
		return nil, v.lineOf(action).errorf("%w", templateError(action))
	}
	o.Namespace = stringAt(fields, "metadata", "namespace")
	o.Name = stringAt(fields, "metadata", "name")
	var err error
	if o.JSON, err = plainjson.Marshal(fields); err != nil {
		return nil, o.Errorf("%w", err)
	}
	return []Object{o}, nil
}

func (v value) flatten(list Object, items []any) ([]Object, error) {
	origins := v.itemOrigins()
	values := make([]value, len(items))
	for i, item := range items {
		// The API server leaves out of a typed list's items what the list implies.
		if fields, ok := item.(map[string]any); ok && list.Kind != "List" && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"] = list.APIVersion
			fields["kind"] = strings.TrimSuffix(list.Kind, "List")
		}
		values[i] = value{document: document{origin: v.origin}, content: item,
			item: &place{list.place.document, slices.Concat(list.place.keys, []string{"items", strconv.Itoa(i)})}}
		if len(origins) == len(items) {
			values[i].origin = origins[i]
		}
	}
	return collect(values, value.objects)
}

// itemOrigins finds the items of a list that is laid out as kubectl prints it,
// in YAML or JSON. For another layout it may find too few or too many.
func (d document) itemOrigins() []Origin {
	var origins []Origin
	within, indent := false, -1
	at := d.origin
	for line := range strings.Lines(d.text) {
		content := strings.TrimSpace(line)
		starts := content == "{" || content == "-" || strings.HasPrefix(content, "- ")
		switch {
		case !within:
			within = content == "items:" || content == `"items": [`
		case starts && (indent < 0 || indentOf(line) == indent):
			indent = indentOf(line)
			origins = append(origins, at)
		}
		at.Line++
	}
	return origins
}

// lineOf returns the first line of d that holds s, or else the start of d.
func (d document) lineOf(s string) Origin {
	if before, _, found := strings.Cut(d.text, s); found {
		return d.origin.down(strings.Count(before, "\n"))
	}
	return d.origin
}

// valueAt returns what nested maps hold at path, or nil.
func valueAt(v any, path ...string) any {
	for _, key := range path {
		fields, _ := v.(map[string]any)
		v = fields[key]
	}
	return v
}

func stringAt(v any, path ...string) string {
	s, _ := valueAt(v, path...).(string)
	return s
}
