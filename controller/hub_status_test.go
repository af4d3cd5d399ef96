package controller

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/controller/internal/members"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func TestLargestStatusFitsEtcd(t *testing.T) {
	long, now := strings.Repeat("x", 63), metav1.NowMicro()
	all := slices.Repeat([]v1alpha1.MemberStatus{{
		Name: long, Wave: long, Version: long, State: v1alpha1.MemberUpdating, Soak: &v1alpha1.Soak{Since: now, SteadySince: now},
		Message: strings.Repeat("<", members.MaxMessage), // Each takes six bytes in JSON.
	}}, v1alpha1.MaxMembers)
	last := &all[len(all)-1]
	last.State = v1alpha1.MemberBlocked
	rationMessages(all)
	if encoded, _ := json.Marshal(all); len(encoded) > 1<<20 || last.Message == "" {
		t.Errorf("the members take %d bytes, and the one that blocks has a message of %d", len(encoded), len(last.Message))
	}
}
