format: 1
name: aws-load-balancer-controller
description: Target groups and settings of AWS load balancers
source: https://github.com/kubernetes-sigs/aws-load-balancer-controller
groups: [aga.k8s.aws, elbv2.k8s.aws, gateway.k8s.aws]
kinds:
  - ALBTargetControlConfig
  - GlobalAccelerator
  - IngressClassParams
  - ListenerRuleConfiguration
  - LoadBalancerConfiguration
  - TargetGroupBinding
  - TargetGroupConfiguration
git:
  standard: [helm/aws-load-balancer-controller/crds]
releases:
  # Older releases were not checked. v2.17.0 has one CRD twice, in two forms.
  skip: ["<2.3.0", "2.17.0"]
checked: [v2.3.0, v2.17.1, v3.5.0]
