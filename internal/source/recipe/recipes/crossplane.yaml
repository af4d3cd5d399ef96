format: 1
name: crossplane
description: Crossplane's compositions and packages, without the APIs of its providers
source: https://github.com/crossplane/crossplane
groups:
  - apiextensions.crossplane.io
  - ops.crossplane.io
  - pkg.crossplane.io
  - protection.crossplane.io
  - secrets.crossplane.io
kinds:
  - ClusterUsage
  - CompositeResourceDefinition
  - Composition
  - CompositionRevision
  - Configuration
  - ConfigurationRevision
  - CronOperation
  - DeploymentRuntimeConfig
  - EnvironmentConfig
  - Function
  - FunctionRevision
  - ImageConfig
  - Lock
  - ManagedResourceActivationPolicy
  - ManagedResourceDefinition
  - Operation
  - Provider
  - ProviderRevision
  - Usage
  - WatchOperation
git:
  standard: [cluster/crds]
releases:
  # Older releases were not checked.
  skip: ["<1.4.0"]
  needs:
    - {version: ">=2.0.0", kubernetes: ">=1.31"} # selectableFields
checked: [v1.4.0, v1.16.0, v2.3.4]
