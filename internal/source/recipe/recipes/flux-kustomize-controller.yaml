format: 1
name: flux-kustomize-controller
description: Flux's Kustomizations, which apply manifests from a source
source: https://github.com/fluxcd/kustomize-controller
groups: [kustomize.toolkit.fluxcd.io]
kinds: [Kustomization]
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<0.15.0"]
checked: [v0.15.0, v0.29.0, v1.9.4]
