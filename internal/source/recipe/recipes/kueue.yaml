format: 1
name: kueue
description: Queues and quotas for batch jobs
source: https://github.com/kubernetes-sigs/kueue
otherSources: [oci://registry.k8s.io/kueue/charts/kueue]
groups: [kueue.x-k8s.io]
kinds:
  - AdmissionCheck
  - ClusterQueue
  - Cohort
  - LocalQueue
  - MultiKueueCluster
  - MultiKueueConfig
  - ProvisioningRequestConfig
  - ResourceFlavor
  - Topology
  - Workload
  - WorkloadPriorityClass
git:
  # config/components/crd/bases lacks the conversion webhook, so the chart is rendered.
  standard: [charts/kueue]
helm:
  releaseName: kueue
  namespace: kueue-system
releases:
  # Before v0.15 the chart and the release manifest disagree on conversion webhooks.
  skip: ["<0.15.0"]
  needs:
    - {version: ">=0.18.0", kubernetes: ">=1.31"} # selectableFields
checked: [v0.15.0, v0.17.0, v0.19.2]
