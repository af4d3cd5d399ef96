format: 1
name: flux-source-controller
description: "Flux's sources: Git, OCI and Helm repositories, and buckets"
source: https://github.com/fluxcd/source-controller
groups: [source.toolkit.fluxcd.io]
kinds: [Bucket, ExternalArtifact, GitRepository, HelmChart, HelmRepository, OCIRepository]
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<0.16.0"]
checked: [v0.16.0, v0.30.0, v1.9.1]
