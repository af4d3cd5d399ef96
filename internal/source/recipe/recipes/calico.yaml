format: 1
name: calico
description: Calico's network policies, address pools and BGP settings
source: https://github.com/projectcalico/calico
groups: [crd.projectcalico.org]
kinds:
  - BGPConfiguration
  - BGPFilter
  - BGPPeer
  - BlockAffinity
  - CalicoNodeStatus
  - ClusterInformation
  - FelixConfiguration
  - GlobalNetworkPolicy
  - GlobalNetworkSet
  - HostEndpoint
  - IPAMBlock
  - IPAMConfig
  - IPAMHandle
  - IPPool
  - IPReservation
  - KubeControllersConfiguration
  - NetworkPolicy
  - NetworkSet
  - StagedGlobalNetworkPolicy
  - StagedKubernetesNetworkPolicy
  - StagedNetworkPolicy
  - Tier
git:
  standard: [manifests/crds.yaml]
crds:
  # The file also bundles Kubernetes' own network policy API.
  include: ["*.crd.projectcalico.org"]
releases:
  # The file begins with v3.24.
  skip: ["<3.24.0"]
checked: [v3.24.0, v3.28.5, v3.32.1]
