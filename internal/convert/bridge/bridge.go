// Package bridge makes the CRD under which objects are converted, and takes
// that back. It does no I/O.
//
// A bridge refuses every write through the versions that clients use, so the
// objects stand still. The run that owns it writes through a door: one more API
// version, whose name only that run uses. Each change of a bridge replaces the
// door, which shuts out a run that was overtaken, however long it has slept.
//
// The CRD carries its old versions, and each object that is written carries its
// old form. So any run, on any machine, can finish a conversion or take it back.
package bridge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"gomodules.xyz/jsonpatch/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	version    = apiextensionsv1.CustomResourceDefinitionVersion
	props      = apiextensionsv1.JSONSchemaProps
)

const (
	// Annotation is on a bridge, and holds its State.
	Annotation = "crdpm.dev/bridge"
	// Heartbeat is the annotation that the owner keeps changing, to show that it lives.
	Heartbeat = "crdpm.dev/heartbeat"
	// DoorPrefix starts the name of each door. It sorts last, so no client prefers one.
	DoorPrefix = "zz-crdpm-"

	format = 2
)

// A Stage is how far a conversion has come.
type Stage string

// The stages.
const (
	// Holding has written no object yet.
	Holding    Stage = "Holding"
	Converting Stage = "Converting"
	// Converted has written every object, and lacks only the release's CRD.
	Converted  Stage = "Converted"
	Retreating Stage = "Retreating"
)

// A State is what a bridge says of itself.
type State struct {
	Format int `json:"format"`
	// ID tells the objects that this bridge has written from those of any other.
	ID string `json:"id"`
	// To is the release that it leads to, and Conversion a digest of all that decides the result.
	To         release.ID `json:"to"`
	Conversion string     `json:"conversion"`
	// Through is the API version of the old form, and Storage that of the new.
	Through string `json:"through"`
	Storage string `json:"storage"`
	Stage   Stage  `json:"stage"`
	Door    string `json:"door"`
	// ClaimSeconds is how long the heartbeat may stand still before another run takes over.
	ClaimSeconds int `json:"claimSeconds"`
	// Annotates puts the old form into an annotation, where admission drops the field for it.
	Annotates bool `json:"annotates,omitempty"`
	// Since is a resourceVersion from before the first object was written.
	Since string `json:"since,omitempty"`
	// Breached is set once something has written over its versions, and so has let other writers in.
	Breached bool `json:"breached,omitempty"`
	// Old is the packed parts of the CRD that the bridge has replaced.
	Old string `json:"old"`
}

// replaced is what a bridge changes of a CRD.
type replaced struct {
	Versions       []version                                 `json:"versions"`
	Conversion     *apiextensionsv1.CustomResourceConversion `json:"conversion"`
	StoredVersions []string                                  `json:"storedVersions"`
	// Annotation is set where the CRD was a bridge of format 1.
	Annotation string `json:"annotation,omitempty"`
}

// A Bridge is one that stands, or is about to.
type Bridge struct {
	State
	old *definition
	// versions are all but the door.
	versions []version
}

// New returns a bridge from old to target, for rules that read at the sources.
// Its versions hold objects in either form, and clients keep those that they have.
func New(old, target *definition, sources []fieldpath.Path, state State) (*Bridge, error) {
	state.Format, state.Stage, state.Storage = format, Holding, crd.Storage(&target.Spec)
	state.Since = old.ResourceVersion
	var err error
	if state.Old, err = pack(replaced{old.Spec.Versions, old.Spec.Conversion, old.Status.StoredVersions, old.Annotations[Annotation]}); err != nil {
		return nil, err
	}
	closed := convert.WritableUnion(old, target, state.Through, sources)
	b := &Bridge{State: state, old: old}
	b.close(closed, target.Spec.Versions)
	return b, nil
}

// close gives the old versions a schema that refuses every write, and adds the further ones, not served.
func (b *Bridge) close(closed *props, further []version) {
	properties := map[string]props{Field: {Type: "string"}}
	maps.Copy(properties, closed.Properties)
	closed.Properties = properties
	// Only a rule at the root binds every write, that of the status too.
	closed.XValidations = apiextensionsv1.ValidationRules{{
		Rule:    "false",
		Message: "crdpm is converting the objects of this kind, and refuses writes until that ends: retry shortly",
	}}
	b.versions = slices.Clone(b.old.Spec.Versions)
	for i := range b.versions {
		v := &b.versions[i]
		v.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: closed}
		// A field that changes its type has none here, and the server selects by no such field.
		v.SelectableFields = slices.DeleteFunc(slices.Clone(v.SelectableFields), func(f apiextensionsv1.SelectableField) bool {
			path, err := fieldpath.Parse(f.JSONPath)
			return err == nil && cmp.Or(crd.Schema(v, path), &props{}).Type == ""
		})
	}
	for _, v := range further {
		if crd.Version(&b.old.Spec, v.Name) == nil {
			b.versions = append(b.versions, version{Name: v.Name, Schema: anything()})
		}
	}
}

// Read returns the bridge that a CRD is, or nil if it is none of this format.
func Read(def *definition) *Bridge {
	var (
		b   Bridge
		was replaced
	)
	if json.Unmarshal([]byte(def.Annotations[Annotation]), &b.State) != nil || b.Format != format || unpack(b.Old, &was) != nil {
		return nil
	}
	old := *def
	old.Spec.Versions, old.Spec.Conversion, old.Status.StoredVersions = was.Versions, was.Conversion, was.StoredVersions
	old.Annotations = maps.Clone(def.Annotations)
	delete(old.Annotations, Heartbeat)
	delete(old.Annotations, Annotation)
	if was.Annotation != "" {
		old.Annotations[Annotation] = was.Annotation
	}
	b.old = &old
	b.versions = slices.DeleteFunc(slices.Clone(def.Spec.Versions), func(v version) bool { return isDoor(v.Name) })
	if crd.Version(&def.Spec, b.Door) == nil {
		b.Breached = true
		// The union is lost. A schema that keeps everything will do for the way back.
		b.close(anything().OpenAPIV3Schema, b.versions)
	}
	return &b
}

func isDoor(version string) bool { return strings.HasPrefix(version, DoorPrefix) }

// OldCRD returns the CRD as it is without the bridge.
func (b *Bridge) OldCRD() *definition { return b.old }

// Raise returns the patch that makes this bridge of the old CRD, or of an earlier state.
func (b *Bridge) Raise() []jsonpatch.Operation {
	storage := crd.Storage(&b.old.Spec)
	if b.Stage == Converting || b.Stage == Converted {
		storage = b.Storage
	}
	versions := append(slices.Clone(b.versions), b.door())
	for i := range versions {
		versions[i].Storage = versions[i].Name == storage
	}
	return []jsonpatch.Operation{
		jsonpatch.NewOperation("add", "/spec/versions", versions),
		jsonpatch.NewOperation("add", "/spec/conversion", apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}),
		jsonpatch.NewOperation("add", annotationPath(Heartbeat), ""),
		b.Record(),
	}
}

// door has no subresources, so that one write changes the whole of an object.
func (b *Bridge) door() version {
	open := anything()
	if !b.Annotates && b.Stage != Retreating {
		// A webhook that drops what it does not know then fails the write, rather than spoil it.
		open.OpenAPIV3Schema.Properties, open.OpenAPIV3Schema.Required = map[string]props{Field: {Type: "string"}}, []string{Field}
	}
	return version{Name: b.Door, Served: true, Schema: open}
}

// anything is the schema of a version that no client has. It fills in no default, and leaves managedFields as they are.
func anything() *apiextensionsv1.CustomResourceValidation {
	return &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &props{Type: "object", XPreserveUnknownFields: new(true)}}
}

// Record returns the patch that stores the state, and leaves the door as it is.
func (b *Bridge) Record() jsonpatch.Operation {
	state, _ := json.Marshal(b.State) // It has only strings and numbers.
	return jsonpatch.NewOperation("add", annotationPath(Annotation), string(state))
}

// Beat returns the patch that sets the heartbeat. It fails once the door has been replaced.
func (b *Bridge) Beat(value string) []jsonpatch.Operation {
	return []jsonpatch.Operation{
		jsonpatch.NewOperation("test", fmt.Sprintf("/spec/versions/%d/name", len(b.versions)), b.Door),
		jsonpatch.NewOperation("add", annotationPath(Heartbeat), value),
	}
}

// Lower returns the patch that brings the old CRD back.
func (b *Bridge) Lower() []jsonpatch.Operation {
	state := jsonpatch.NewOperation("remove", annotationPath(Annotation), nil)
	if earlier := b.old.Annotations[Annotation]; earlier != "" {
		state = jsonpatch.NewOperation("add", annotationPath(Annotation), earlier)
	}
	return []jsonpatch.Operation{
		jsonpatch.NewOperation("add", "/spec/versions", b.old.Spec.Versions),
		jsonpatch.NewOperation("add", "/spec/conversion", b.old.Spec.Conversion),
		jsonpatch.NewOperation("remove", annotationPath(Heartbeat), nil),
		state,
	}
}

func annotationPath(key string) string { return "/metadata/annotations/" + jsonpointer.Escape(key) }
