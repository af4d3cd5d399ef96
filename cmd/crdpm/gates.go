package main

import (
	"strconv"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func tellGates(p *page, export string, status *v1alpha1.FeatureGatesStatus) {
	p.paragraph("Feature gates of " + export + ":")
	rows := [][]string{{"GATE", "STATE", "USES", "OBJECTS"}}
	for _, g := range status.Gates {
		state, objects := "closed", "-"
		if g.Open {
			state = "open"
		}
		if g.Count > 0 {
			objects = text.ListOf(g.Objects, g.Count)
		}
		rows = append(rows, []string{g.Name, state, strconv.Itoa(g.Count), objects})
	}
	if len(status.Gates) > 0 {
		p.table("  ", rows)
	}
	p.paragraph(status.Message)
}
