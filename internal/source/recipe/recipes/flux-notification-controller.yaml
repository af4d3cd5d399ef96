format: 1
name: flux-notification-controller
description: Flux's alerts and webhook receivers
source: https://github.com/fluxcd/notification-controller
groups: [notification.toolkit.fluxcd.io]
kinds: [Alert, Provider, Receiver]
git:
  standard: [config/crd/bases]
releases:
  # Older releases were not checked.
  skip: ["<0.17.0"]
checked: [v0.17.0, v0.30.2, v1.9.3]
