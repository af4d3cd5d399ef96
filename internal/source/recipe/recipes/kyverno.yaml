format: 1
name: kyverno
description: Policies that validate, change and generate resources, and their reports
source: https://github.com/kyverno/kyverno
groups: [kyverno.io, policies.kyverno.io, reports.kyverno.io, wgpolicyk8s.io]
kinds:
  - CleanupPolicy
  - ClusterCleanupPolicy
  - ClusterEphemeralReport
  - ClusterPolicy
  - ClusterPolicyReport
  - DeletingPolicy
  - EphemeralReport
  - GeneratingPolicy
  - GlobalContextEntry
  - ImageValidatingPolicy
  - MutatingPolicy
  - NamespacedDeletingPolicy
  - NamespacedGeneratingPolicy
  - NamespacedImageValidatingPolicy
  - NamespacedMutatingPolicy
  - NamespacedValidatingPolicy
  - Policy
  - PolicyException
  - PolicyReport
  - UpdateRequest
  - ValidatingPolicy
git:
  standard: [config/crds]
releases:
  # Older releases were not checked.
  skip: ["<1.6.0"]
  needs:
    - {version: ">=1.16.0", kubernetes: ">=1.31"} # selectableFields
checked: [v1.6.0, v1.12.0, v1.19.0]
