format: 1
name: metallb
description: Addresses and their announcement, for load balancers on bare metal
source: https://github.com/metallb/metallb
otherSources: [helm+https://metallb.github.io/metallb/metallb]
groups: [metallb.io]
kinds:
  - BFDProfile
  - BGPAdvertisement
  - BGPPeer
  - Community
  - ConfigurationState
  - IPAddressPool
  - L2Advertisement
  - ServiceBGPStatus
  - ServiceL2Status
git:
  # config/crd/bases lacks the conversion webhook.
  standard: [config/manifests/metallb-native.yaml]
helm:
  namespace: metallb-system
releases:
  # Older releases were not checked.
  skip: ["<0.13.2"]
checked: [v0.13.2, v0.14.2, v0.16.1]
