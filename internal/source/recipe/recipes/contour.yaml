format: 1
name: contour
description: HTTP proxies and settings of the Contour ingress controller
source: https://github.com/projectcontour/contour
groups: [projectcontour.io]
kinds: [ContourConfiguration, ContourDeployment, ExtensionService, HTTPProxy, TLSCertificateDelegation]
git:
  standard: [examples/contour/01-crds.yaml]
releases:
  # Older releases were not checked.
  skip: ["<1.18.0"]
checked: [v1.18.0, v1.27.2, v1.33.6]
