package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// rollouts is the JSON of `fleet status`.
type rollouts struct {
	Deployments []deploymentStatus `json:"deployments"`
}

type deploymentStatus struct {
	Export string `json:"export"`
	// Current is false while the status is about an earlier spec.
	Current bool `json:"current"`
	v1alpha1.APIDeploymentStatus
}

func (d deploymentStatus) ready() metav1.Condition {
	if ready := meta.FindStatusCondition(d.Conditions, v1alpha1.ConditionReady); ready != nil && d.Current {
		return *ready
	}
	return metav1.Condition{Reason: "Unseen", Message: "the hub's controller has not seen its spec yet"}
}

func (a *app) fleetStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the members by export, and what blocks",
		Long: `Show how far each APIDeployment of the hub has come on each member. It reads only
the hub, and exits with 1 unless every rollout is done.`,
		Example: "  crdpm fleet status --context hub",
		Args:    arguments(),
	}
	output, kube := outputFlag(cmd), newKubeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, _, err := kube.load()
		if err != nil {
			return err
		}
		deployments, err := controller.Rollouts(cmd.Context(), config)
		if err != nil {
			return err
		}
		all := rollouts{[]deploymentStatus{}}
		for _, d := range deployments {
			all.Deployments = append(all.Deployments, deploymentStatus{d.Name, d.Status.ObservedGeneration == d.Generation, d.Status})
		}
		if err := report(a.stdout, *output, all, tellRollouts); err != nil {
			return err
		}
		return answer(!slices.ContainsFunc(all.Deployments, func(d deploymentStatus) bool { return d.ready().Status != metav1.ConditionTrue }))
	}
	return cmd
}

// tellRollouts shows the exports, then members against exports, and below that what holds each up.
func tellRollouts(p *page, all rollouts) {
	if len(all.Deployments) == 0 {
		p.line("The cluster has no APIDeployment.")
		return
	}
	exports, header := [][]string{{"EXPORT", "RELEASE", "WAVE", "DONE", "STATE"}}, []string{"MEMBER"}
	cells := map[string][]string{}
	for i, d := range all.Deployments {
		release := "-"
		if d.Version != "" {
			release = fmt.Sprintf("%s (%s)", d.Version, d.Channel)
		}
		exports, header = append(exports, []string{d.Export, release, cmp.Or(d.Wave, "-"), cmp.Or(d.Done, "-"), d.ready().Reason}), append(header, d.Export)
		for _, m := range d.Members {
			if cells[m.Name] == nil {
				cells[m.Name] = slices.Repeat([]string{"-"}, len(all.Deployments))
			}
			cells[m.Name][i] = fmt.Sprintf("%s: %s %s", m.Wave, cmp.Or(m.Version, "-"), m.State)
		}
	}
	p.table("", exports)
	if len(cells) > 0 {
		rows := [][]string{header}
		for _, member := range slices.Sorted(maps.Keys(cells)) {
			rows = append(rows, append([]string{member}, cells[member]...))
		}
		p.gap()
		p.table("", rows)
	}
	for _, d := range all.Deployments {
		tellHoldUps(p, d)
	}
}

// tellHoldUps tells once what several members say alike.
func tellHoldUps(p *page, d deploymentStatus) {
	var messages []string
	sayers := map[string][]string{}
	for _, m := range d.Members {
		if m.Message == "" {
			continue
		} else if sayers[m.Message] == nil {
			messages = append(messages, m.Message)
		}
		sayers[m.Message] = append(sayers[m.Message], m.Name)
	}
	if ready := d.ready(); ready.Status != metav1.ConditionTrue {
		// Below its first line, the condition may only repeat a member.
		headline, rest, _ := strings.Cut(ready.Message, "\n")
		if _, quoted, _ := strings.Cut(rest, ": "); sayers[quoted] == nil {
			headline = ready.Message
		}
		p.paragraph(d.Export + ": " + headline)
	}
	for _, message := range messages {
		p.paragraph(fmt.Sprintf("%s on %s: %s", d.Export, text.List(sayers[message], 5), message))
	}
}
