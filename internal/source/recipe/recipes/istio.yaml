format: 1
name: istio
description: Traffic routing, security and telemetry of the Istio service mesh
source: https://github.com/istio/istio
otherSources: [helm+https://istio-release.storage.googleapis.com/charts/base]
groups: [extensions.istio.io, install.istio.io, networking.istio.io, security.istio.io, telemetry.istio.io]
kinds:
  - AuthorizationPolicy
  - DestinationRule
  - EnvoyFilter
  - Gateway
  - PeerAuthentication
  - ProxyConfig
  - RequestAuthentication
  - ServiceEntry
  - Sidecar
  - Telemetry
  - TrafficExtension
  - VirtualService
  - WasmPlugin
  - WorkloadEntry
  - WorkloadGroup
git:
  standard: [manifests/charts/base/files/crd-all.gen.yaml, manifests/charts/base/crds]
releases:
  # Older releases were not checked.
  skip: ["<1.11.0"]
checked: [v1.11.0, v1.23.6, v1.24.0, v1.30.3]
