package chart

import (
	"encoding/base64"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// A chance is one fixed outcome for every function of a template that has more than one.
type chance struct {
	second bool
	// letter and digit are also hex digits.
	letter, digit string
	now           time.Time
}

// chances differ in every character and in every field of the time, so that any part of an outcome does too.
var chances = [2]chance{
	{letter: "a", digit: "1", now: time.Date(2030, 2, 3, 4, 5, 6, 111111111, time.UTC)},
	{letter: "f", digit: "8", now: time.Date(2041, 11, 28, 17, 38, 49, 888888888, time.UTC), second: true},
}

// A certificate has the fields of Sprig's.
type certificate struct{ Cert, Key string }

func (c chance) functions() template.FuncMap {
	letters := func(n int) string { return strings.Repeat(c.letter, max(n, 0)) }
	pem := func(kind string) string {
		return "-----BEGIN " + kind + "-----\n" + letters(64) + "\n-----END " + kind + "-----\n"
	}
	generate := func(...any) certificate { return certificate{pem("CERTIFICATE"), pem("PRIVATE KEY")} }
	date := func(layout string, t any) string { return c.inZone(layout, t, "UTC") }
	return template.FuncMap{
		"randAlpha": letters, "randAlphaNum": letters, "randAscii": letters,
		"randNumeric": func(n int) string { return strings.Repeat(c.digit, max(n, 0)) },
		"randBytes":   func(n int) string { return base64.StdEncoding.EncodeToString([]byte(letters(n))) },
		"randInt":     func(low, high int) int { return either(c, low, high-1) },
		"uuidv4":      func() string { return strings.ReplaceAll("xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx", "x", c.letter) },
		"shuffle": func(s string) string {
			runes := []rune(s)
			first := min(len(runes), either(c, 0, 1))
			return string(runes[first:]) + string(runes[:first])
		},

		"bcrypt":        func(string) string { return "$2a$10$" + letters(53) },
		"htpasswd":      func(user, _ string) string { return user + ":$2a$10$" + letters(53) },
		"encryptAES":    func(_, _ string) string { return letters(64) },
		"genPrivateKey": func(string) string { return pem("PRIVATE KEY") },
		"genCA":         generate, "genSelfSignedCert": generate, "genSignedCert": generate,
		"genCAWithKey": generate, "genSelfSignedCertWithKey": generate, "genSignedCertWithKey": generate,
		"buildCustomCert": customCertificate,

		// Sprig's take the present for what is no time, and zones from this machine's files.
		"now":  func() time.Time { return c.now },
		"ago":  func(t any) string { return c.now.Sub(c.timeOf(t)).Round(time.Second).String() },
		"date": date, "dateInZone": c.inZone, "date_in_zone": c.inZone,
		"htmlDate":       func(t any) string { return date(time.DateOnly, t) },
		"htmlDateInZone": func(t any, zone string) string { return c.inZone(time.DateOnly, t, zone) },
		"durationRound":  c.durationRound,

		// Of these, one outcome is as good as another.
		"keys": sortedKeys, "values": sortedValues,
		"osBase": path.Base, "osClean": path.Clean, "osDir": path.Dir, "osExt": path.Ext, "osIsAbs": path.IsAbs,
	}
}

func either[T any](c chance, first, second T) T {
	if c.second {
		return second
	}
	return first
}

func (c chance) timeOf(value any) time.Time {
	switch t := value.(type) {
	case time.Time:
		return t
	case int:
		return time.Unix(int64(t), 0)
	case int64:
		return time.Unix(t, 0)
	}
	return c.now
}

func (c chance) inZone(layout string, t any, zone string) string {
	location := time.UTC
	if zone != "UTC" && zone != "Local" && zone != "" {
		location = time.FixedZone(zone, either(c, -12, 13)*3600)
	}
	return c.timeOf(t).In(location).Format(layout)
}

func (c chance) durationRound(value any) string {
	if t, ok := value.(time.Time); ok {
		value = int64(c.now.Sub(t))
	}
	return sprig.GenericFuncMap()["durationRound"].(func(any) string)(value)
}

// customCertificate takes stand-ins too, which Sprig's would fail to parse.
func customCertificate(cert, key string) (certificate, error) {
	plainCert, certErr := base64.StdEncoding.DecodeString(cert)
	plainKey, keyErr := base64.StdEncoding.DecodeString(key)
	return certificate{string(plainCert), string(plainKey)}, errors.Join(certErr, keyErr)
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
