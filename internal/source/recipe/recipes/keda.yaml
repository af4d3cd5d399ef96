format: 1
name: keda
description: Workloads and jobs that scale with events
# The chart, since kedacore/keda's config/crd/bases lacks the patches that are installed. Versions are the chart's.
source: helm+https://kedacore.github.io/charts/keda
groups: [eventing.keda.sh, keda.sh]
kinds:
  - CloudEventSource
  - ClusterCloudEventSource
  - ClusterTriggerAuthentication
  - ScaledJob
  - ScaledObject
  - TriggerAuthentication
helm:
  values: {crds: {install: true}}
  releaseName: keda
  namespace: keda
releases:
  # Older releases were not checked.
  skip: ["<2.5.0"]
checked: [v2.5.0, v2.14.3, v2.17.2, v2.20.2]
