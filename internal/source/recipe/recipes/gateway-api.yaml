format: 1
name: gateway-api
description: Gateways and routes, the successor of Ingress
source: https://github.com/kubernetes-sigs/gateway-api
groups: [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
kinds:
  - BackendTLSPolicy
  - GRPCRoute
  - Gateway
  - GatewayClass
  - HTTPRoute
  - ListenerSet
  - ReferenceGrant
  - TCPRoute
  - TLSRoute
  - UDPRoute
  - XBackend
  - XBackendTrafficPolicy
  - XMesh
git:
  standard: [config/crd/standard]
  experimental: [config/crd/experimental]
releases:
  versionAnnotation: gateway.networking.k8s.io/bundle-version
  # Channels begin with v0.5.0. v0.15.25 is a stray tag, whose CRDs are marked v0.8.0.
  skip: ["<0.5.0", "0.15.25"]
  needs:
    - {version: ">=1.6.0", channel: experimental, kubernetes: ">=1.32"} # CEL's format functions
    - {version: ">=1.5.0", kubernetes: ">=1.31"} # CEL's IP functions
conversions:
  - crd: backendtlspolicies.gateway.networking.k8s.io
    from: v1alpha2
    to: v1alpha3
    rules:
      - {from: .spec.targetRef, to: .spec.targetRefs, value: "[self]"}
      - {from: .spec.tls.wellKnownCACerts, to: .spec.tls.wellKnownCACertificates}
      - {from: .spec.tls.caCertRefs, to: .spec.tls.caCertificateRefs}
      - {from: .spec.tls, to: .spec.validation}
checked: [v0.5.0, v1.0.0, v1.3.0, v1.6.1]
