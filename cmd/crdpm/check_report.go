package main

import (
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
)

func tellCheck(p *page, c *plan.Check) {
	for _, f := range c.Findings {
		tellFinding(p, "", f)
	}
	for _, crd := range c.CRDs {
		p.line("%-9s  %s", strings.ToLower(string(crd.Action)), crd.CRD)
	}
}
