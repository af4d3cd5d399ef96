package controller

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const Grace = grace

// Reasons returns each that makes a condition true.
func Reasons() (all []string) {
	for r := range conditionOf {
		all = append(all, string(r))
	}
	return all
}

// ConditionsFor returns those of a first generation, given the reasons of Ready and, if any, of Migrated.
func ConditionsFor(ready, migration string) (conditions []metav1.Condition) {
	verdict{reason(ready), "about " + ready}.setOn(&conditions, 1)
	if migration != "" {
		verdict{reason(migration), "about " + migration}.setMigratedOn(&conditions, nil, 1)
	}
	return conditions
}

// WithOverlap shortens the rotation of certificates.
func (o Options) WithOverlap(overlap time.Duration) Options {
	o.overlap = overlap
	return o
}
