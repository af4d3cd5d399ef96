package diff

import (
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiserver/pkg/util/compatibility"
	openapi "k8s.io/kube-openapi/pkg/validation/spec"
)

// enforcedFormat returns the format that an API server checks, or "" if it
// ignores the schema's or that one rules nothing out.
func enforcedFormat(s *props) string {
	if slices.Contains([]string{"", "password", "int64", "double"}, s.Format) {
		return ""
	}
	schema := &openapi.Schema{SchemaProps: openapi.SchemaProps{Type: []string{s.Type}, Format: s.Format}}
	if len(validation.GetUnrecognizedFormats(schema, compatibility.DefaultBuildEffectiveVersion().BinaryVersion())) > 0 {
		return ""
	}
	return strings.ReplaceAll(s.Format, "-", "")
}

// widerFormat maps a format to another that accepts all that it does.
var widerFormat = map[string]string{
	"uuid3": "uuid", "uuid4": "uuid", "uuid5": "uuid", "isbn10": "isbn", "isbn13": "isbn", "k8sshortname": "k8slongname",
}

// formatLengths bounds the characters of the formats that every API server
// holds to a length. IP addresses are not among them, since servers allow any
// number of leading zeros, nor are ISBNs and card numbers, which may be padded.
var formatLengths = map[string]span{
	"date": {10, 10}, "uuid": {32, 36}, "uuid3": {32, 36}, "uuid4": {32, 36}, "uuid5": {32, 36},
	"bsonobjectid": {24, 24}, "ssn": {11, 11}, "hexcolor": {3, 7}, "mac": {12, 59}, "hostname": {1, 255},
}

func (k known) proveFormat(s *props) proof {
	switch want := enforcedFormat(s); {
	case want == "int32" || want == "float":
		return k.proveRange(s)
	case want == "" || k.kinds()&texts == 0:
		return proved
	default:
		return provedIf(slices.ContainsFunc(k.facts, func(fact *props) bool {
			have := enforcedFormat(fact)
			return have == want || widerFormat[have] == want
		}))
	}
}
