package members

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/controller/internal/waves"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// These are the moments between a write and its answer, which a test on real servers cannot hold.
func TestWhatIsOutdatedDoesNotCount(t *testing.T) {
	targetOf := func(template v1alpha1.CrdExtensionSpec, version string) *Target {
		return NewTarget(&v1alpha1.APIDeployment{
			Spec:   v1alpha1.APIDeploymentSpec{Template: template},
			Status: v1alpha1.APIDeploymentStatus{Version: version, Channel: "standard", Digest: "sha256:" + version},
		}, "hub")
	}
	template := v1alpha1.CrdExtensionSpec{Version: "<2", RollbackFrom: "v1.2.0"}
	earlier, target, adopting := targetOf(template, "v1.0.0"), targetOf(template, "v1.1.0"), targetOf(v1alpha1.CrdExtensionSpec{Adopt: true}, "v1.1.0")
	updated := func(e *v1alpha1.CrdExtension) { e.Spec, e.Status.Preview = target.spec, nil }
	for name, c := range map[string]struct {
		change func(*v1alpha1.CrdExtension)
		want   waves.Phase
	}{
		"a yes":                          {func(*v1alpha1.CrdExtension) {}, waves.Willing},
		"a yes to an earlier generation": {func(e *v1alpha1.CrdExtension) { e.Status.Preview.ObservedGeneration-- }, waves.Judging},
		"a yes to another release":       {func(e *v1alpha1.CrdExtension) { e.Spec.Preview = earlier.preview() }, waves.Unasked},
		"a yes to another template":      {func(e *v1alpha1.CrdExtension) { e.Spec.Preview = adopting.preview() }, waves.Unasked},
		"a yes to another digest":        {func(e *v1alpha1.CrdExtension) { e.Spec.Preview.Digest = "sha256:other" }, waves.Unasked},
		"a yes while at other work":      {func(e *v1alpha1.CrdExtension) { e.Status.ObservedGeneration-- }, waves.Judging},
		"steady with the spec":           {updated, waves.Steady},
		"steady with the one before":     {func(e *v1alpha1.CrdExtension) { updated(e); e.Generation++ }, waves.Updating},
		"rollbackFrom without a pin":     {func(e *v1alpha1.CrdExtension) { e.Status.Version = "v1.2.0" }, waves.Steady},
		"ahead, and only observed":       {func(e *v1alpha1.CrdExtension) { e.Status.Version, e.Spec.Mode = "v1.2.0", v1alpha1.ModeObserve }, waves.Ahead},
	} {
		e := &v1alpha1.CrdExtension{
			ObjectMeta: metav1.ObjectMeta{Generation: 2, Labels: map[string]string{v1alpha1.HubLabel: "hub"}},
			Spec:       earlier.spec,
			Status: v1alpha1.CrdExtensionStatus{
				ObservedGeneration: 2, SteadySince: new(metav1.NowMicro()), Preview: &v1alpha1.PreviewStatus{ObservedGeneration: 2, Verdict: v1alpha1.VerdictPassed},
			},
		}
		e.Spec.Preview = target.preview()
		c.change(e)
		if got := target.judge((&link{censor: strings.NewReplacer()}).keep(e)); got.Phase != c.want {
			t.Errorf("%s: got %+v, want the phase %d", name, got, c.want)
		}
	}
}
