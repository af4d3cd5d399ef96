format: 1
name: vertical-pod-autoscaler
description: Pods' requests for CPU and memory, set from what they use
source: https://github.com/kubernetes/autoscaler
groups: [autoscaling.k8s.io]
kinds: [VerticalPodAutoscaler, VerticalPodAutoscalerCheckpoint]
git:
  tagPrefix: vertical-pod-autoscaler-
  standard: [vertical-pod-autoscaler/deploy/vpa-v1-crd-gen.yaml]
releases:
  # The file begins with 0.10.0.
  skip: ["<0.10.0"]
checked: [v0.10.0, v1.2.2, v1.7.1]
