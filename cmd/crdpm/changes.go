package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog/changelog"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/registry"
)

// listed returns the changes to tell one by one, and the rest in a few words.
func listed(changes []diff.Change, all bool) (shown []changelog.Entry, rest string) {
	shown = changelog.Merge(changes)
	firstSafe := slices.IndexFunc(shown, func(c changelog.Entry) bool { return c.Severity == diff.Safe })
	if all || firstSafe < 0 || shown[firstSafe].Type == diff.CRDAdded {
		return shown, ""
	}
	added := 0
	for _, c := range shown[firstSafe:] {
		if c.Type == diff.FieldAdded {
			added++
		}
	}
	rest = text.Count(len(shown)-firstSafe, "change")
	if added > 0 {
		rest += ", with " + text.Count(added, "new field")
	}
	return shown[:firstSafe], rest
}

func total(changes []diff.Change) string {
	if len(changes) == 0 {
		return "No changes."
	}
	count := func(s diff.Severity) int { return len(changelog.Merge(diff.Only(s, changes))) }
	return fmt.Sprintf("%d breaking, %d risky, %d safe.", count(diff.Breaking), count(diff.Risky), count(diff.Safe))
}

var severityStyles = map[diff.Severity]style{diff.Breaking: red, diff.Risky: yellow, diff.Safe: green}

func tellComparison(p *page, changes []diff.Change, all bool) {
	for _, group := range changelog.ByCRD(changes) {
		p.gap()
		tellCRD(p, "", group, all)
	}
	p.paragraph(total(changes))
}

func tellCRD(p *page, indent string, changes []diff.Change, all bool) {
	p.styled(bold, indent+changes[0].CRD)
	p.line("")
	tellChangesOfCRD(p, indent+"  ", changes, all)
}

func tellChangesOfCRD(p *page, indent string, changes []diff.Change, all bool) {
	tell := func(severity diff.Severity, words string) {
		p.styled(severityStyles[severity], fmt.Sprintf("%s%-8s", indent, severity))
		p.line("  %s", words)
	}
	shown, rest := listed(changes, all)
	for _, c := range shown {
		tell(c.Severity, strings.TrimPrefix(c.Where()+": ", ": ")+c.Message)
	}
	if rest != "" {
		tell(diff.Safe, rest)
	}
}

func tellBreaks(p *page, breaks []registry.Break) {
	for _, b := range breaks {
		p.paragraph(fmt.Sprintf("Breaking from %s to %s in the %s channel:", b.From, b.To, b.Channel))
		for _, group := range changelog.ByCRD(b.Changes) {
			tellCRD(p, "  ", group, false)
		}
	}
}

func tellMarkdown(p *page, changes []diff.Change, all bool) {
	p.line("**%s**", total(changes))
	for _, group := range changelog.ByCRD(changes) {
		p.gap()
		p.line("### %s", markdownCode(group[0].CRD))
		p.gap()
		p.line("| severity | versions | field | change |")
		p.line("|---|---|---|---|")
		shown, rest := listed(group, all)
		for _, c := range shown {
			severity := cmp.Or(map[diff.Severity]string{diff.Breaking: "**breaking**"}[c.Severity], string(c.Severity))
			p.line("| %s | %s | %s | %s |", severity, markdownCode(strings.Join(c.Versions, ", ")),
				markdownCode(c.Path), markdownMessage(c.Message))
		}
		if rest != "" {
			p.line("| %s | | | %s |", diff.Safe, rest)
		}
	}
}

// markdownMessage relies on a message having all foreign text between backticks.
func markdownMessage(message string) string {
	parts := strings.Split(message, "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = markdownCode(parts[i])
	}
	return strings.Join(parts, "")
}

// markdownCode shows text as code. It cannot end the cell, and is no markup, link or mention.
func markdownCode(s string) string {
	if s = text.Line(s); s == "" {
		return ""
	}
	if !strings.ContainsAny(s, "`|<>") && !strings.Contains(s, "](") {
		return "`" + s + "`"
	}
	var b strings.Builder
	for _, r := range s {
		if strings.ContainsRune("`|<>&*_~[]!\\$", r) {
			fmt.Fprintf(&b, "&#%d;", r)
		} else {
			b.WriteRune(r)
		}
	}
	return "<code>" + b.String() + "</code>"
}
