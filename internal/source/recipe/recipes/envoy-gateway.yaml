format: 1
name: envoy-gateway
description: Envoy Gateway's proxy settings and its policies for Gateway API
source: https://github.com/envoyproxy/gateway
groups: [config.gateway.envoyproxy.io, gateway.envoyproxy.io]
kinds:
  - Backend
  - BackendTrafficPolicy
  - ClientTrafficPolicy
  - EnvoyExtensionPolicy
  - EnvoyPatchPolicy
  - EnvoyProxy
  - HTTPRouteFilter
  - SecurityPolicy
git:
  standard: [charts/gateway-helm/charts/crds/crds/generated, charts/gateway-helm/crds/generated]
crds:
  # The chart also bundles Gateway API.
  include: ["*.gateway.envoyproxy.io"]
releases:
  # Older releases were not checked.
  skip: ["<0.4.0"]
checked: [v0.4.0, v1.7.5, v1.8.0, v1.9.0]
