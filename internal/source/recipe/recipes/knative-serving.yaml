format: 1
name: knative-serving
description: Services that scale with their requests, down to zero
source: https://github.com/knative/serving
groups:
  - autoscaling.internal.knative.dev
  - caching.internal.knative.dev
  - networking.internal.knative.dev
  - serving.knative.dev
kinds:
  - Certificate
  - ClusterDomainClaim
  - Configuration
  - DomainMapping
  - Image
  - Ingress
  - Metric
  - PodAutoscaler
  - Revision
  - Route
  - ServerlessService
  - Service
git:
  # The tags without the prefix number the Go module, and not the releases.
  tagPrefix: knative-
  standard: [config/core]
checked: [v1.0.0, v1.11.2, v1.23.0]
