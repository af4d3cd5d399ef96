format: 1
name: cert-manager
description: TLS certificates and their issuers
source: https://github.com/cert-manager/cert-manager
otherSources: [helm+https://charts.jetstack.io/cert-manager, oci://quay.io/jetstack/charts/cert-manager]
groups: [acme.cert-manager.io, cert-manager.io]
kinds: [Certificate, CertificateRequest, Challenge, ClusterIssuer, Issuer, Order]
git:
  standard: [deploy/crds]
helm:
  # Every chart knows installCRDs. crds.enabled came with v1.15.
  values: {installCRDs: true}
  releaseName: cert-manager
  namespace: cert-manager
releases:
  # Up to v1.18 the folder holds templates, and only the published chart renders them.
  skip: ["<1.19.0"]
  needs:
    - {version: ">=1.20.0", kubernetes: ">=1.31"} # selectableFields
checked: [v1.19.0, v1.19.6, v1.21.1]
