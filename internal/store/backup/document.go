package backup

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// writeDocument writes an object without its managedFields.
func writeDocument(w io.Writer, object map[string]any) error {
	if metadata, ok := object["metadata"].(map[string]any); ok {
		object, metadata = maps.Clone(object), maps.Clone(metadata)
		delete(metadata, "managedFields")
		object["metadata"] = metadata
	}
	root, err := node(object)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, separator+"\n"); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	return encoder.Close()
}

// node spells a JSON value so that kubectl reads the same value back. Left to
// choose, YAML encoders do not: they turn the key "<<" into a merge, and spoil
// some strings of several lines.
func node(value any) (*yaml.Node, error) {
	switch value := value.(type) {
	case map[string]any:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			item, err := node(value[key])
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, stringNode(key), item)
		}
		return n, nil
	case []any:
		n := &yaml.Node{Kind: yaml.SequenceNode, Content: make([]*yaml.Node, len(value))}
		for i, item := range value {
			var err error
			if n.Content[i], err = node(item); err != nil {
				return nil, err
			}
		}
		return n, nil
	case string:
		return stringNode(value), nil
	case float64:
		return scalar(strconv.FormatFloat(value, 'g', -1, 64)), nil
	case bool, int, int64:
		return scalar(fmt.Sprint(value)), nil
	case nil:
		return scalar("null"), nil
	}
	return nil, fmt.Errorf("an object holds a %T, which is no JSON value", value)
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	keywords  = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
)

func stringNode(s string) *yaml.Node {
	n := scalar(s)
	if !plainWord.MatchString(s) || slices.Contains(keywords, strings.ToLower(s)) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
