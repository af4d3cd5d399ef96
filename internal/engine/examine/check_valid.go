package examine

import (
	"context"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// checkValid stands in for a dry run, with the API server's own validation. It knows nothing of admission, nor of what an older server lacks.
func checkValid(ctx context.Context, c *Case) error {
	var old *live.Definition
	if now := c.Live[c.Step.CRD]; now != nil {
		old = now.Definition
	}
	refusals, err := schema.Refusals(ctx, c.Step.Target.Definition, old)
	if err != nil {
		return err
	}
	if len(refusals) == 0 {
		return c.judge(ctx, c.Step.CRD, c.Step.Target.Definition, nil)
	}
	advice := ""
	if strings.Contains(strings.Join(refusals, ""), "status.storedVersions") {
		advice = ". Keep that version in the manifest until another is the storage version, and `crdpm migrate " + c.Step.CRD + "` has run."
	}
	c.block(v1alpha1.FindingRefused, "the API server would refuse %s: %s%s", c.Step.CRD, strings.Join(refusals, "; "), advice)
	return nil
}

// checkWorthMending is for a step that is blocked, and so gets no dry run. If its CRD is invalid by itself,
// as one at a Git tag may be, that is the only finding: nobody should edit objects for its sake.
func checkWorthMending(ctx context.Context, c *Case) error {
	if refusals, err := schema.Refusals(ctx, c.Step.Target.Definition, nil); err != nil || len(refusals) == 0 {
		return err
	}
	others := len(c.Findings)
	err := checkValid(ctx, c)
	if len(c.Findings) > others {
		c.Findings = c.Findings[others:]
	}
	return err
}
