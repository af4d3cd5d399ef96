format: 1
name: flux-image-automation-controller
description: Flux's commits of new image tags to Git
source: https://github.com/fluxcd/image-automation-controller
groups: [image.toolkit.fluxcd.io]
kinds: [ImageUpdateAutomation]
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<0.15.0"]
checked: [v0.15.0, v0.30.0, v1.2.1]
