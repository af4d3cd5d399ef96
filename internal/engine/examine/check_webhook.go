package examine

import (
	"context"
	"fmt"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func init() { onPaper = append(onPaper, checkWebhookURL) }

// checkWebhookURL keeps a publisher from having objects sent out of the cluster.
func checkWebhookURL(_ context.Context, c *Case) error {
	target := c.Own.Target
	if hook := target.Webhook(); hook != nil && hook.URL != nil && !target.ServesOld() && c.Spec != nil && c.Spec.ConversionWebhook == nil {
		c.find(c.Step.Subject().Block(v1alpha1.FindingNotAllowed, "%s would send its objects to a conversion webhook at a URL of the publisher's choosing, "+
			"and only spec.conversionWebhook may name one", target.Name).
			MendedBy(fmt.Sprintf("set `conversionWebhook: {url: %q}` in the CrdExtension, if you trust that address with them", *hook.URL)))
	}
	return nil
}
