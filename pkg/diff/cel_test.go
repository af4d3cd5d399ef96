package diff_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/diff"
)

// ruledSpec is the schema that the rules of these tests speak of. What follows
// a # is only in the new schema.
const ruledSpec = `
type: object
required: [num, name, mode]
properties:
  num: {type: integer, minimum: 0, maximum: 10}
  x: {type: integer}
  z: {type: integer}
  ratio: {type: number}
  flag: {type: boolean}
  name: {type: string, maxLength: 8, pattern: '^[a-c]+$'}
  s: {type: string}
  void: {type: string, nullable: true}
  namespace: {type: string}
  max-age: {type: string}
  port: {x-kubernetes-int-or-string: true}
  mode: {type: string, enum: [a, b]}
  tags: {type: array, maxItems: 3, items: {type: string}}
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
  labels: {type: object, additionalProperties: {type: string, minLength: 1}}
  sub:
    type: object
    properties:
      x: {type: integer}
      #added: {type: integer, default: 2}
  items:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name]
      properties:
        name: {type: string}
        s: {type: string}
        x: {type: integer}
        #extra: {type: string}
  #extra: {type: string}
  #added: {type: integer, default: 2}
`

// withRules returns ruledSpec, old or new, with rules that semicolons part. A
// rule may start with a path such as @items.[].x, and with ? for optionalOldSelf.
func withRules(isNew bool, rules string, edits ...string) *apiextensionsv1.JSONSchemaProps {
	source := ruledSpec
	if isNew {
		source = strings.NewReplacer(append([]string{"#", ""}, edits...)...).Replace(source)
	}
	spec := testcrd.WithRoot("v1", source).Schema.OpenAPIV3Schema
	for rule := range strings.SplitSeq(rules, ";") {
		var path []string
		if rule = strings.TrimSpace(rule); strings.HasPrefix(rule, "@") {
			at, rest, _ := strings.Cut(rule[1:], " ")
			path, rule = strings.Split(at, "."), rest
		}
		if rule, optional := strings.CutPrefix(rule, "?"); rule != "" {
			attachRule(spec, path, apiextensionsv1.ValidationRule{Rule: rule, OptionalOldSelf: &optional})
		}
	}
	return spec
}

func attachRule(s *apiextensionsv1.JSONSchemaProps, path []string, rule apiextensionsv1.ValidationRule) {
	switch {
	case len(path) == 0:
		s.XValidations = append(s.XValidations, rule)
	case path[0] == "[]":
		attachRule(s.Items.Schema, path[1:], rule)
	default:
		field := s.Properties[path[0]]
		attachRule(&field, path[1:], rule)
		s.Properties[path[0]] = field
	}
}

func rulesProved(old, now *apiextensionsv1.JSONSchemaProps) bool {
	breaking := diff.Only(diff.Breaking, diff.Compare(widgetsWith(old, nil), widgetsWith(now, nil)))
	return !slices.ContainsFunc(breaking, func(c diff.Change) bool { return c.Type == diff.RuleChanged })
}

// Each line has old rules, an arrow and new rules. With => the new ones are
// proved, with <=> the old ones are too, with -> the old ones are not, and with
// -/-> the new ones are not.
const ruleChanges = `
@sub self == oldSelf => @sub self == oldSelf
@sub self == oldSelf => @sub oldSelf == self
@sub self == oldSelf => @sub.x self == oldSelf
self.x>1&&(self.s=="a") <=> self.s == 'a' && 1 < self.x
self.tags.all(t, size(t) > 0) <=> self.tags.all(tag, tag.size() >= 1)
!(has(self.x) && has(self.s)) <=> !has(self.s) || !has(self.x)
!self.tags.exists(t, t == '') <=> self.tags.all(t, t != '')
self.mode == 'a' ? has(self.x) : true <=> self.mode != 'a' || has(self.x)
self.s in ['a', 'b'] <=> self.s == 'b' || 'a' == self.s
self.?s.orValue('a') == 'a' <=> !has(self.s) || self.s == 'a'
self.?sub.x.hasValue() <=> has(self.sub) && has(self.sub.x)
has(self.x) != has(self.s) <=> (has(self.x) ? 1 : 0) + (has(self.s) ? 1 : 0) == 1
has(self.x) != has(self.s) <=> [has(self.x), has(self.s)].exists_one(set, set)
has(self.x) != has(self.s) <=> [has(self.x), has(self.s)].filter(set, set).size() == 1
self.flag == true <=> self.flag
self.s != '' <=> size(self.s) > 0
'a' in self.tags <=> self.tags.exists(t, t == 'a')
'a' in self.labels <=> has(self.labels.a)
self.tags.exists_one(t, t == 'a') <=> self.tags.filter(t, t == 'a').size() == 1
self.s.matches('^[0-9][0-9]*$') <=> self.s.matches(r'^\d+$')
self.s.startsWith('a.') <=> self.s.matches('^a[.]')
self.s in ['a', 'b'] <=> self.s.matches('^(a|b)$')
has(self.__namespace__) <=> has(self.namespace)
@s self.lowerAscii().split('/')[0] == 'a' <=> @s "a" == self.lowerAscii().split("/")[0]
@tags self.sortBy(t, t) == self <=> @tags self.sortBy(u, u) == self
@s self == oldSelf <=> @s oldSelf == self
self.x > 1 && self.s != 'a' <=> self.x > 1; self.s != 'a'
self.tags.all(t, t != 'a' && t != 'b') <=> self.tags.all(t, t != 'a'); self.tags.all(t, t != 'b')
@x self > 0 <=> !has(self.x) || self.x > 0
@items.[] has(self.x) <=> @items self.all(i, has(i.x))
@items.[].x self > 0 <=> !has(self.items) || self.items.all(i, !has(i.x) || i.x > 0)
@s self == oldSelf <=> !has(self.s) || !has(oldSelf.s) || self.s == oldSelf.s
@x self >= oldSelf <=> @x ?!oldSelf.hasValue() || self >= oldSelf.value()

[has(self.x), has(self.z), has(self.s)].filter(x, x == true).size() == 1 -> (has(self.s) ? 1 : 0) + (has(self.z) ? 1 : 0) + (has(self.x) ? 1 : 0) <= 1
self.x > 1 -> self.x > 1 || has(self.s)
self.x > 1 && has(self.s) -> self.x > 1
self.x > 1 -> !has(self.x) || self.x > 1
self.x <= 5 -> self.x < 10
self.x < self.z -> self.x <= self.z
self.x <= self.num && self.num <= self.z -> self.x <= self.z
self.ratio >= 1.0 -> self.ratio > 0.0
self.s in ['a'] -> self.s in ['a', 'b']
self.tags.all(t, size(t) < 4) -> self.tags.all(t, size(t) < 8 || t == self.name)
self.tags.exists_one(t, t == 'a') -> self.tags.exists(t, t == 'a')
self.tags.filter(t, t == 'a').size() <= 1 -> self.tags.filter(t, t == 'a').size() <= 2
self.s.startsWith('ab') -> self.s.startsWith('a')
duration(self.s) >= duration('1m') -> duration(self.s) >= duration('30s')
@port type(self) == int ? self > 5 : self == 'a' -> @port type(self) == int ? self > 1 : self in ['a', 'b']
@items self.all(a, self.exists_one(b, a.s == b.s)) -> @items self.all(a, !has(a.s) || self.exists_one(b, has(b.s) && a.s == b.s))
@x self > 0 -> @x self > 0 || self == oldSelf
@x self > oldSelf -> @x self >= oldSelf
@items self == oldSelf -> @items self == oldSelf || size(oldSelf) == 0
@x ?self > oldSelf.orValue(0) -> @x self > oldSelf

=> !has(self.extra) || has(self.x)
[has(self.x), has(self.s)].exists_one(x, x) => [has(self.x), has(self.extra), has(self.s)].exists_one(x, x)
=> self.added >= 1 && self.added <= 5
=> @items self.all(i, !has(i.extra) || i.extra == i.s)
=> @items self.filter(i, has(i.extra)).size() <= 1
=> @items self.all(a, !has(a.extra) || self.exists_one(b, has(b.extra) && a.extra == b.extra))
=> has(self.extra) == has(oldSelf.extra)
=> has(self.name) && self.num >= 0 && self.num * 2 + 1 < 22
=> self.mode in ['a', 'b', 'c'] && size(self.mode) == 1
=> self.name.matches('^[a-z]{1,8}$') && !self.name.contains('/') && self.name != ''
=> @tags size(self) <= 3
=> @tags (size(self) > 0 && self[0] == '' ? 1 : 0) + size(self) <= 4
=> @labels self.all(k, self[k] != '')
=> @labels self.all(k, v, v != '')
=> @set self.all(a, self.exists_one(b, a == b))
=> @items self.all(a, self.exists_one(b, a.name == b.name))

-/-> self.x == self.x
-/-> self.x > 0 || self.x <= 0
-/-> self.extra == 'a' ? true : true
-/-> self.added > 2
-/-> self.num < 10
-/-> self.name.startsWith('a')
-/-> !has(self.max__dash__age)
-/-> @x self + 1 > self
-/-> @tags self[0] == self[0]
-/-> @tags self.all(a, self.exists_one(b, a == b))
-/-> @port self != 1 || self > 1
-/-> @port self > 0 || self <= 0
-/-> @s self == oldSelf
-/-> @s self.matches('^.*$')
-/-> @s self ==
self.ratio > 0.0 -/-> self.ratio >= 1.0
self.x > 9007199254740992 -/-> self.x > 9007199254740993
self.x > 0 || has(self.s) -/-> self.x > 0 ? true : has(self.s)
self.items.exists(i, i.x > 0) -/-> self.items.filter(i, i.x > 0).size() > 0
self.tags.exists_one(t, t == 'a') -/-> self.tags.exists_one(t, t == 'a' || t == 'b')
self.tags.all(a, self.set.exists(b, a == b)) -/-> self.set.exists(b, self.tags.all(a, a == b))
self.set == ['a', 'b'] -/-> ['a', 'b'] == self.set
@x self > 0 -/-> self.x > 0
@x self > 0 && oldSelf > 0 -/-> @x self > 0
@x self > 0 || oldSelf > 0 -/-> @x ?self > 0 || oldSelf.value() > 0
@s self == oldSelf -/-> self.?s == oldSelf.?s
size(dyn(self)) < 4 -/-> size(dyn(self)) < 4
`

func TestRuleChanges(t *testing.T) {
	t.Parallel()
	arrows := regexp.MustCompile(`<=>|=>|-/->|->`)
	for line := range strings.Lines(ruleChanges) {
		arrow, sides := arrows.FindString(line), arrows.Split(line, 2)
		if arrow == "" {
			continue
		}
		if got := rulesProved(withRules(false, sides[0]), withRules(true, sides[1])); got != (arrow != "-/->") {
			t.Errorf("proved: %v for %s", got, line)
		}
		if arrow == "<=>" || arrow == "->" {
			if got := rulesProved(withRules(false, sides[1]), withRules(true, sides[0])); got != (arrow == "<=>") {
				t.Errorf("proved: %v for the reverse of %s", got, line)
			}
		}
	}
}

func TestUnchangedRulesOnRetypedValues(t *testing.T) {
	t.Parallel()
	widen := []string{"{type: integer}", "{type: number}"}
	unformat := []string{"s: {type: string}", "s: {type: string, format: duration}"}
	for _, tt := range []struct {
		rule   string
		edits  []string
		proved bool
	}{
		{"self.x > 0 && self.s != ''", widen, true},
		{"self.x <= self.z", widen, true},
		{"self.x < self.z", widen, false}, // Large integers round to the same double.
		{"self.x / 2 > 0", widen, false},
		{"type(self.x) == int", widen, false},
		{"has(self.s) && self.x > 0", unformat, false}, // Not every string is a duration.
		{"self.x > 0", unformat, true},
		{"self.s != oldSelf.s", unformat, false},
	} {
		if got := rulesProved(withRules(false, tt.rule), withRules(true, tt.rule, tt.edits...)); got != tt.proved {
			t.Errorf("proved: %v for %s after %q", got, tt.rule, tt.edits)
		}
	}
}

// ruleGrammar maps each symbol to what it can become. Those that come first lead nowhere deep.
var ruleGrammar = map[byte][]string{
	'B': {
		"$H", "$H", "$I $C $I", "$I $C $K", "$S == $S", "$S != $W", "self.flag", "$S in [$W, $W]", "$S.startsWith($W)", "$S.matches('^[ab]+$')",
		"self.port == $K", "self.port $C $K", "self.port != $W", "self.ratio $C 1.5", "$S in $L", "$W in self.labels", "$L == $L", "self.?s == oldSelf.?s",
		"self.sub == oldSelf.sub", "size(dyn(self.sub)) $C $K", "self.?sub.x.hasValue()", "has(self.?sub.x)",
		"!($B)", "($B && $B)", "($B && $B)", "($B || $B)", "($B || $B)", "($B ? $B : $B)", "($B ? $B : true)", "(!$H || $B)", "($B) == ($B)",
		"$L.$Q(t, $T)", "self.labels.$Q(t, $T)", "self.items.$Q(i, $E)", "[$B, $B].$Q(b, b)", "[$H, $B, $H].filter(b, b).size() $C $K",
		"self.items.filter(i, $E).size() $C $K", "self.items.filter(i, $E).$Q(i, $E)", "self.items.$Q(i, self.items.$Q(j, $P))",
	},
	'T': {"t == $W", "t != $S", "size(t) $C $K", "self.labels[t] == $W", "t in $L", "($T || $B)", "($T && $T)", "$L.$Q(u, u == t)"},
	'E': {"has(i.x)", "has(i.s)", "i.x $C $I", "i.s == $S", "i.name != $W", "($E || $E)", "($E && $E)", "!($E)"},
	'P': {"i.name == j.name", "i.s == j.s", "i.x $C j.x", "has(j.s)", "($P && $P)", "($P || $E)"},
	'H': {"has(self.x)", "has(self.s)", "has(self.void)", "has(self.sub.x)", "has(self.tags)", "has(self.items)", "has(self.labels.a)", "has(oldSelf.x)"},
	'I': {
		"self.num", "self.x", "self.x", "self.z", "self.sub.x", "oldSelf.x", "$K", "size($S)", "size($L)", "self.items[0].x",
		"self.?x.orValue($I)", "($I + $I)", "($I - $K)", "($I % $I)", "($I * $K)", "($B ? $I : $I)", "(($H ? 1 : 0) + ($B ? $K : 0))",
	},
	'S': {"self.s", "self.s", "self.name", "self.mode", "self.void", "$W", "self.tags[0]", "self.labels.a", "self.?s.orValue($S)", "($B ? $S : $S)"},
	'L': {"self.tags", "self.tags", "self.set", "[$W, $S]", "self.items.map(i, i.s)", "$L.filter(t, $T)"},
	'Q': {"all", "all", "exists", "exists_one"},
	'C': {"<", "<=", ">", ">=", "==", "!="},
	'K': {"0", "1", "2", "3"},
	'W': {"''", "'a'", "'b'", "'ab'"},
}

// A ruleTree is a derivation in ruleGrammar.
type ruleTree struct {
	symbol   byte
	template string
	parts    []ruleTree
}

var ruleSymbol = regexp.MustCompile(`\$[A-Z]`)

func growRule(r *rand.Rand, symbol byte, depth int) ruleTree {
	options := ruleGrammar[symbol]
	if depth <= 0 && !strings.ContainsRune("HQCKW", rune(symbol)) {
		options = options[:len(options)/2]
	}
	tree := ruleTree{symbol: symbol, template: options[r.IntN(len(options))]}
	for _, hole := range ruleSymbol.FindAllString(tree.template, -1) {
		tree.parts = append(tree.parts, growRule(r, hole[1], depth-1))
	}
	return tree
}

// edited changes one part of a rule, mostly a small one.
func (tree ruleTree) edited(r *rand.Rand) ruleTree {
	boolean := strings.ContainsRune("BTEP", rune(tree.symbol))
	switch n := r.IntN(8); {
	case n < 2 && boolean:
		return ruleTree{tree.symbol, []string{"($B || $B)", "($B && $B)"}[n], []ruleTree{tree, growRule(r, tree.symbol, 0)}}
	case n == 2 || len(tree.parts) == 0:
		return growRule(r, tree.symbol, 1)
	}
	tree.parts = slices.Clone(tree.parts)
	i := r.IntN(len(tree.parts))
	tree.parts[i] = tree.parts[i].edited(r)
	return tree
}

func (tree ruleTree) String() string {
	next := 0
	return ruleSymbol.ReplaceAllStringFunc(tree.template, func(string) string {
		next++
		return tree.parts[next-1].String()
	})
}

// ruledObject returns a value that the old ruledSpec accepts.
func ruledObject(r *rand.Rand) map[string]any {
	words := []any{"a", "b", "ab", ""}
	word := func() any { return words[r.IntN(len(words))] }
	number := func() any { return int64(r.IntN(5) - 1) }
	sparse := func(fields map[string]any) map[string]any {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if r.IntN(4) == 0 {
				delete(fields, name)
			}
		}
		return fields
	}
	items := []any{}
	for _, i := range r.Perm(r.IntN(4)) {
		item := sparse(map[string]any{"s": word(), "x": number()})
		item["name"] = words[i]
		items = append(items, item)
	}
	obj := sparse(map[string]any{
		"x": number(), "z": number(), "ratio": float64(r.IntN(5)) / 2, "flag": r.IntN(2) == 0, "s": word(), "items": items,
		"void": []any{nil, word()}[r.IntN(2)], "port": []any{number(), word()}[r.IntN(2)], "sub": sparse(map[string]any{"x": number()}),
		"tags": []any{word(), word(), word()}[:r.IntN(4)], "set": []any{"b", "a", ""}[r.IntN(2) : 1+r.IntN(3)],
		"labels": sparse(map[string]any{"a": words[r.IntN(3)], "b": "b"}),
	})
	obj["num"] = int64(r.IntN(4))
	obj["name"] = words[r.IntN(3)]
	obj["mode"] = words[r.IntN(2)]
	return obj
}

// admission returns the API server's verdict on a write. A nil old object is a create.
func admission(t *testing.T, spec *apiextensionsv1.JSONSchemaProps) func(obj, old map[string]any) error {
	var internal apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(spec, &internal, nil)
	structural, notStructural := structuralschema.NewStructural(&internal)
	if err := cmp.Or(err, notStructural); err != nil {
		t.Fatal(err)
	}
	validator := cel.NewValidator(structural, false, celconfig.PerCallLimit)
	return func(obj, old map[string]any) error {
		obj, old = runtime.DeepCopyJSON(obj), runtime.DeepCopyJSON(old)
		defaulting.Default(obj, structural)
		if old != nil {
			defaulting.Default(old, structural)
		}
		errs, _ := validator.Validate(t.Context(), nil, structural, obj, old, celconfig.RuntimeCELCostBudget)
		return errs.ToAggregate()
	}
}

func TestProvedRulesRejectNothing(t *testing.T) {
	t.Parallel()
	proved, tried := 0, 0
	seeded.Check(t, func(rt *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), rapid.Uint64().Draw(rt, "stream")))
		first, second := growRule(r, 'B', 3), growRule(r, 'B', 1)
		oldRules := first.String() + []string{"", "; " + second.String(), "; @x self > 0", "; @items.[] has(self.s)"}[r.IntN(4)]
		old := withRules(false, oldRules)
		admitted := admission(t, old)
		var writes [][2]map[string]any
		for range 80 {
			obj, previous := ruledObject(r), ruledObject(r)
			if admitted(obj, nil) != nil {
				continue
			}
			writes = append(writes, [2]map[string]any{obj, nil})
			if admitted(previous, nil) == nil && admitted(obj, previous) == nil {
				writes = append(writes, [2]map[string]any{obj, previous})
			}
		}
		for range min(8, len(writes)) {
			newRule := []ruleTree{first, first, first.edited(r), second}[r.IntN(4)].edited(r).String()
			now := withRules(true, newRule)
			if !rulesProved(old, now) {
				continue
			}
			proved, tried = proved+1, tried+len(writes)
			admitted := admission(t, now)
			for _, write := range writes {
				// The API server refuses a CRD whose rules do not compile.
				if err := admitted(write[0], write[1]); err != nil && !strings.Contains(err.Error(), "compile error") {
					rt.Fatalf("from %s\nto   %s\nis proved, but %v, replacing %v, fails: %v", oldRules, newRule, write[0], write[1], err)
				}
			}
		}
	})
	t.Logf("%d edits were proved, and tried on %d writes", proved, tried)
	if tried < 3000 && !t.Failed() {
		t.Error("that is too few to mean anything")
	}
}

// BenchmarkRuleProof shows a common proof, and rules that use up the budget.
func BenchmarkRuleProof(b *testing.B) {
	// Twelve numbers that all differ cannot be among eleven, which takes a tableau 11! cases.
	var crowded []string
	for i := range 12 {
		var options []string
		for value := range 11 {
			options = append(options, strconv.Itoa(value))
		}
		crowded = append(crowded, fmt.Sprintf("self.items[%d].x in [%s]", i, strings.Join(options, ", ")))
		for j := range i {
			crowded = append(crowded, fmt.Sprintf("self.items[%d].x != self.items[%d].x", i, j))
		}
	}
	for name, rules := range map[string][2]string{
		"guard":      {"@items self.all(a, self.exists_one(b, a.s == b.s))", "@items self.all(a, !has(a.s) || self.exists_one(b, has(b.s) && a.s == b.s))"},
		"pigeonhole": {strings.Join(crowded, " && "), "has(self.s)"},
		"nested":     {"", strings.Repeat("self.tags.exists_one(t, t == self.s || ", 25) + "t == ''" + strings.Repeat(")", 25)},
		"parity":     {"", strings.Repeat("(has(self.x) != ", 25) + "self.flag" + strings.Repeat(")", 25)},
	} {
		old, now := withRules(false, rules[0]), withRules(true, rules[1])
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rulesProved(old, now)
			}
		})
	}
}
