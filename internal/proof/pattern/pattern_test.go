package pattern

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
)

const (
	label    = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	dnsName  = `^` + label + `(\.` + label + `)*$`
	hostname = `^(\*\.)?` + label + `(\.` + label + `)*$`
	octet    = `(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])`
	ipv4     = `^(` + octet + `\.){3}` + octet + `$`
	// Its deterministic automaton has 2^40 states.
	explosive = `^[ab]*a[ab]{40}$`
)

func matching(patterns ...string) Strings {
	return Strings{Patterns: patterns, MaxLength: math.MaxInt64}
}

func TestMatch(t *testing.T) {
	const all, undecided = "<all>", "<undecided>"
	for _, tt := range []struct {
		strings       Strings
		pattern, want string
	}{
		{matching(`^[A-Z][A-Z]-[0-9][0-9]*$`), `^[A-Z]{2}-\d+$`, all},
		{matching(dnsName), hostname, all},
		{matching(hostname), dnsName, "*.a"},
		{matching(ipv4), dnsName, all},
		{matching(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`), dnsName, all},
		{matching(`[0-9]+`), `^[0-9]+$`, "a0"},
		{matching(), `^.*$`, "\n"},
		{matching(), `(?s)^.*$`, all},
		{matching(`^(?i)k$`), `^[kK]$`, "\u212a"},
		{matching(`(?m)^a$`), `\ba\b`, all},
		{matching(`^a`, `b$`), `^a(?s:.*)b$`, all},
		{Strings{[]string{`^[a-z]*$`}, 1, 63}, `^[a-z]{1,63}$`, all},
		{Strings{[]string{`^[a-z]*$`}, 2, 4}, `^[a-z]{1,3}$`, "aaaa"},
		{Strings{nil, 3, 3}, `b`, "aaa"},
		{matching(`(`), `a`, undecided},
		{matching(explosive), `^[ab]*a[ab]{39}[ab]$`, undecided},
		{matching(strings.Repeat(`a{1000}`, 1000)), `a`, undecided},
		{Strings{nil, 1 << 40, math.MaxInt64}, `a`, undecided},
	} {
		got := undecided
		if proved, example := tt.strings.Match(tt.pattern); proved {
			got = all
		} else if example != nil {
			got = *example
		}
		if got != tt.want {
			t.Errorf("%.80v.Match(%q) = %q, want %q", tt.strings.Patterns, tt.pattern, got, tt.want)
		}
	}
}

func TestAvoid(t *testing.T) {
	for pattern, want := range map[string]bool{`\.\.`: true, `^-`: true, `/`: true, `--`: false, `(`: false} {
		if got := matching(dnsName).Avoid(pattern); got != want {
			t.Errorf("Avoid(%q) = %v, want %v", pattern, got, want)
		}
	}
}

func TestLengths(t *testing.T) {
	for _, tt := range []struct {
		strings     Strings
		least, most int64
	}{
		{matching(`^[a-z]{1,8}$`), 1, 8},
		{matching(`^[a-z]{1,8}`), 1, math.MaxInt64},
		{matching(ipv4), 7, 15},
		{matching(`^a*$`, `^(aaa|b+)$`), 3, 3},
		{Strings{[]string{`^(ab)+$`}, 3, 10}, 4, 10},
		{Strings{[]string{`(`}, 2, 5}, 2, 5},
	} {
		if least, most := tt.strings.Lengths(); least != tt.least || most != tt.most {
			t.Errorf("%v.Lengths() = %d, %d, want %d, %d", tt.strings, least, most, tt.least, tt.most)
		}
	}
}

func drawPattern(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{
			`a`, `k`, `K`, `-`, `\n`, `.`, `(?s:.)`, `[^a]`, `\w`, `\pL`, `(?i:k)`, ``,
			`^`, `$`, `(?m:^)`, `(?m:$)`, `\b`, `\B`,
		}).Draw(t, "leaf")
	}
	shape := rapid.SampledFrom([]string{`X`, `XY`, `XY`, `(X|Y)`, `(X)*`, `(X)?`, `(X){1,2}`, `^(X)$`}).Draw(t, "shape")
	return strings.NewReplacer("X", drawPattern(t, depth-1), "Y", drawPattern(t, depth-1)).Replace(shape)
}

// Every answer agrees with package regexp on all short strings.
func TestAgreesWithRegexp(t *testing.T) {
	texts := []string{""}
	for i := 0; length(texts[i]) < 4; i++ {
		for _, r := range "akK\u212a-\n" {
			texts = append(texts, texts[i]+string(r))
		}
	}
	seeded.Check(t, func(t *rapid.T) {
		s := Strings{
			Patterns:  []string{drawPattern(t, 3), drawPattern(t, 1)},
			MinLength: rapid.Int64Range(0, 2).Draw(t, "least"),
			MaxLength: rapid.SampledFrom([]int64{1, 3, math.MaxInt64}).Draw(t, "most"),
		}
		first, second := regexp.MustCompile(s.Patterns[0]), regexp.MustCompile(s.Patterns[1])
		member := func(text string) bool {
			return s.MinLength <= length(text) && length(text) <= s.MaxLength && first.MatchString(text) && second.MatchString(text)
		}
		re := regexp.MustCompile(drawPattern(t, 3))
		all, example := s.Match(re.String())
		if !all && (example == nil || !member(*example) || re.MatchString(*example)) {
			t.Fatalf("%v.Match(%q) gives no true counterexample", s, re)
		}
		none := s.Avoid(re.String())
		least, most := s.Lengths()
		for _, text := range texts {
			switch matches := re.MatchString(text); {
			case !member(text):
			case matches && none, !matches && (all || length(text) < length(*example)):
				t.Fatalf("%v against %q: %q refutes all=%v, none=%v or the shortest example", s, re, text, all, none)
			case length(text) < least || length(text) > most:
				t.Fatalf("%v has %q, outside %d to %d", s, text, least, most)
			}
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	for name, pair := range map[string][2]string{
		"hostname":  {dnsName, hostname},
		"ipv4":      {ipv4, dnsName},
		"explosive": {explosive, `^[ab]*a[ab]{39}[ab]$`},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				matching(pair[0]).Match(pair[1])
			}
		})
	}
}
