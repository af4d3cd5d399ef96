format: 1
name: karpenter
description: Node pools that Karpenter provisions on AWS
source: https://github.com/aws/karpenter-provider-aws
otherSources: [https://github.com/aws/karpenter, oci://public.ecr.aws/karpenter/karpenter-crd]
groups: [autoscaling.x-k8s.io, karpenter.k8s.aws, karpenter.sh]
kinds: [CapacityBuffer, EC2NodeClass, NodeClaim, NodeOverlay, NodePool]
git:
  standard: [pkg/apis/crds]
helm:
  namespace: kube-system
releases:
  # Older releases were not checked.
  skip: ["<0.32.0"]
checked: [v0.32.0, v1.0.8, v1.1.0, v1.14.1]
