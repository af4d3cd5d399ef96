package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// parseMembers reads the values of --member, each a name and then labels, as in "eu-1,ring=canary".
func parseMembers(values []string) (members []controller.Joining, _ error) {
	for _, value := range values {
		name, pairs, _ := strings.Cut(value, ",")
		set, err := labels.ConvertSelectorToLabelsMap(pairs)
		member := controller.Joining{Name: name, Labels: set}
		if err == nil {
			err = member.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("--member %q: %w", value, err)
		} else if slices.ContainsFunc(members, func(m controller.Joining) bool { return m.Name == name }) {
			return nil, fmt.Errorf("--member %s is given twice", name)
		}
		members = append(members, member)
	}
	return members, nil
}

// secretOf returns what a hub with Secrets would have.
func secretOf(member controller.Joining, kubeconfig string) (corev1.Secret, error) {
	data, err := os.ReadFile(kubeconfig)
	return corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: member.Name, Labels: labels.Merge(member.Labels, labels.Set{v1alpha1.MemberLabel: member.Name})},
		Data:       map[string][]byte{"kubeconfig": data},
	}, err
}
