format: 1
name: flux-image-reflector-controller
description: Flux's scans of image repositories, and policies that pick a tag
source: https://github.com/fluxcd/image-reflector-controller
groups: [image.toolkit.fluxcd.io]
kinds: [ImagePolicy, ImageRepository]
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<0.12.0"]
checked: [v0.12.0, v0.26.1, v1.2.0]
