package cloud

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
)

// amazon is ECR, by EKS Pod Identity or by IAM roles for service accounts.
func amazon() provider {
	// The region is spelt out, since 123456789012.dkr.ecr.s3.amazonaws.com is anybody's bucket.
	registries := regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:amazonaws\.com(?:\.cn)?|on\.aws)$`)
	return provider{registries, func(ctx context.Context, host string, _ http.RoundTripper) (password, error) {
		parts := registries.FindStringSubmatch(host)
		return ecrPassword(ctx, parts[2], parts[1] != "")
	}}
}

func ecrPassword(ctx context.Context, region string, fips bool) (password, error) {
	// The instance's metadata would give the node's identity, which nobody granted to this pod.
	options := []func(*config.LoadOptions) error{config.WithRegion(region), config.WithEC2IMDSClientEnableState(imds.ClientDisabled)}
	if fips {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return password{}, err
	}
	answer, err := ecr.NewFromConfig(settings).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return password{}, err
	}
	for _, data := range answer.AuthorizationData {
		decoded, err := base64.StdEncoding.DecodeString(aws.ToString(data.AuthorizationToken))
		if user, secret, ok := strings.Cut(string(decoded), ":"); ok && err == nil && data.ExpiresAt != nil {
			return password{user, secret, *data.ExpiresAt}, nil
		}
	}
	return password{}, errors.New("ECR's answer holds none")
}
