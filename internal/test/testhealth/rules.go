// Package testhealth judges crdpm's kinds as Flux and Argo CD do, and records each state that they go through.
package testhealth

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"
)

// A Health is in Argo CD's words.
type Health string

// Those that crdpm's kinds can have.
const (
	Healthy     Health = "Healthy"
	Progressing Health = "Progressing"
	Degraded    Health = "Degraded"
)

var ofKstatus = map[status.Status]Health{
	status.CurrentStatus: Healthy, status.InProgressStatus: Progressing, status.FailedStatus: Degraded,
}

// Rules are Argo CD's health checks, by the pattern of the group and kind that they are for.
type Rules map[string]struct {
	Script string `json:"health.lua"`
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// Block returns the first YAML block of a markdown page that holds some text.
func Block(tb testing.TB, page, holding string) string {
	tb.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		tb.Fatal(err)
	}
	for _, block := range yamlBlock.FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(block[1], holding) {
			return block[1]
		}
	}
	tb.Fatalf("%s has no YAML block with %q", page, holding)
	return ""
}

// Load reads the rules from the argocd-cm of a markdown page. Only this key of it takes a pattern.
func Load(tb testing.TB, page string) (rules Rules) {
	tb.Helper()
	const key = "resource.customizations"
	var configMap struct{ Data map[string]string }
	if err := yaml.Unmarshal([]byte(Block(tb, page, key)), &configMap); err != nil {
		tb.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(configMap.Data[key]), &rules); err != nil {
		tb.Fatal(err)
	}
	return rules
}

// Judge returns an object's health and its message in Argo CD. It fails the test if Flux sees it otherwise.
func (r Rules) Judge(tb testing.TB, object *unstructured.Unstructured) (_ Health, message string) {
	tb.Helper()
	health, message := r.argo(tb, object)
	if flux, err := status.Compute(object); err != nil || ofKstatus[flux.Status] != health {
		tb.Errorf("Argo CD says %q, and Flux %+v (%v), of %v", health, flux, err, object)
	}
	return health, message
}

// argo opens no library that Argo CD keeps shut without useOpenLibs: string and math are not there.
func (r Rules) argo(tb testing.TB, object *unstructured.Unstructured) (_ Health, message string) {
	tb.Helper()
	var script string
	for pattern, rule := range r {
		if ok, _ := path.Match(pattern, object.GroupVersionKind().Group+"/"+object.GetKind()); ok {
			script = rule.Script
		}
	}
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase, lua.OpenTable} {
		open(vm)
	}
	vm.SetTop(0)
	vm.SetGlobal("obj", toLua(vm, object.Object))
	err := vm.DoString(script)
	result, ok := vm.Get(-1).(*lua.LTable)
	if err != nil || !ok {
		tb.Errorf("the health check of a %s gives %v (%v)", object.GetKind(), vm.Get(-1), err)
		return "", ""
	}
	return Health(lua.LVAsString(result.RawGetString("status"))), lua.LVAsString(result.RawGetString("message"))
}

func toLua(vm *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case map[string]any:
		table := vm.NewTable()
		for key, field := range value {
			table.RawSetString(key, toLua(vm, field))
		}
		return table
	case []any:
		table := vm.NewTable()
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
		return table
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	}
	return lua.LNil
}
