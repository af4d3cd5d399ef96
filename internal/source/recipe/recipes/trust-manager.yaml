format: 1
name: trust-manager
description: Bundles of trusted certificates, copied to namespaces
source: https://github.com/cert-manager/trust-manager
otherSources: [helm+https://charts.jetstack.io/trust-manager]
groups: [trust.cert-manager.io]
kinds: [Bundle]
git:
  # The folder also has a CRD that the chart does not install.
  standard: [deploy/crds/trust.cert-manager.io_bundles.yaml]
releases:
  # v0.10 to v0.14 have the CRD only as a template.
  skip: ["<0.15.0"]
checked: [v0.15.0, v0.20.2, v0.24.0]
