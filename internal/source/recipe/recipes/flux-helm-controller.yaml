format: 1
name: flux-helm-controller
description: Flux's Helm releases
source: https://github.com/fluxcd/helm-controller
groups: [helm.toolkit.fluxcd.io]
kinds: [HelmRelease]
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<0.12.0"]
checked: [v0.12.0, v0.32.1, v1.6.3]
