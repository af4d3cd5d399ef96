package convert

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/crdpm/crdpm/internal/schema"
)

// The limits of CEL's cost are those that an API server sets for a CRD's own rules.
const (
	expressionLimit = 1_000_000
	objectBudget    = 10_000_000
	// maxResultSize bounds a result, in bytes and values. No object that large can be stored.
	maxResultSize = 3 << 20
)

// celEnvironment has Kubernetes' libraries, but not its ban on literals of mixed
// types: an object is written as a map, and its fields have several.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("self", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
		ext.Strings(ext.StringsVersion(2)), ext.Sets(), ext.TwoVarComprehensions(), ext.Lists(ext.ListsVersion(3)),
		library.Lists(), library.Regex(), library.URLs(), library.Quantity(), library.IP(), library.CIDR())
})

// An expression is CEL about one value: self.
type expression struct{ cel.Program }

// compileExpression returns nil for no source.
func compileExpression(source string) (*expression, error) {
	if source == "" {
		return nil, nil
	}
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	program, err := env.Program(checked, cel.CostLimit(expressionLimit), cel.CostTracking(&library.CostEstimator{}))
	return &expression{program}, err
}

func (e *expression) eval(self any, budget *int) (any, error) {
	if *budget <= 0 {
		return nil, errors.New("the rules exceed their cost limit for one object")
	}
	result, details, err := e.Eval(map[string]any{"self": self})
	if cost := details.ActualCost(); cost != nil {
		*budget -= int(min(*cost, objectBudget))
	}
	if err != nil {
		return nil, err
	}
	room := maxResultSize
	return jsonOf(result, &room)
}

// jsonOf returns a value as it would be decoded from JSON. It shares no memory with self.
func jsonOf(value ref.Val, room *int) (_ any, err error) {
	*room--
	if *room < 0 {
		return nil, errors.New("the result is too large for an object")
	}
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.Int:
		return value.Value(), nil
	case types.String:
		*room -= len(value)
		return string(value), nil
	case types.Uint:
		return jsonOf(value.ConvertToType(types.IntType), room)
	case types.Double:
		return numberOf(float64(value))
	case types.Duration, types.Timestamp:
		return jsonOf(value.ConvertToType(types.StringType), room)
	case traits.Lister:
		list := []any{}
		for items := value.Iterator(); err == nil && items.HasNext() == types.True; {
			var item any
			item, err = jsonOf(items.Next(), room)
			list = append(list, item)
		}
		return list, err
	case traits.Mapper:
		obj := schema.Object{}
		for keys := value.Iterator(); err == nil && keys.HasNext() == types.True; {
			key, ok := keys.Next().(types.String)
			if !ok {
				return nil, errors.New("the result has a key that is no string")
			}
			obj[string(key)], err = jsonOf(value.Get(key), room)
		}
		return obj, err
	default:
		return nil, fmt.Errorf("the result holds a %s, which JSON has no form for", value.Type().TypeName())
	}
}

// numberOf makes a whole number an integer, as it would be after the way to the server and back.
func numberOf(f float64) (any, error) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return nil, fmt.Errorf("the result holds %v, which JSON has no form for", f)
	case f == math.Trunc(f) && math.Abs(f) < 1<<53:
		return int64(f), nil
	default:
		return f, nil
	}
}
