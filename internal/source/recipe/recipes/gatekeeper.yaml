format: 1
name: gatekeeper
description: Constraint templates and mutations of OPA Gatekeeper
source: https://github.com/open-policy-agent/gatekeeper
groups:
  - config.gatekeeper.sh
  - connection.gatekeeper.sh
  - expansion.gatekeeper.sh
  - externaldata.gatekeeper.sh
  - mutations.gatekeeper.sh
  - status.gatekeeper.sh
  - syncset.gatekeeper.sh
  - templates.gatekeeper.sh
kinds:
  - Assign
  - AssignImage
  - AssignMetadata
  - Config
  - ConfigPodStatus
  - Connection
  - ConnectionPodStatus
  - ConstraintPodStatus
  - ConstraintTemplate
  - ConstraintTemplatePodStatus
  - ExpansionTemplate
  - ExpansionTemplatePodStatus
  - ModifySet
  - MutatorPodStatus
  - Provider
  - ProviderPodStatus
  - SyncSet
git:
  # config/crd/bases has other CRDs than those that are installed.
  standard: [deploy/gatekeeper.yaml]
releases:
  # Older releases were not checked.
  skip: ["<3.6.0"]
checked: [v3.6.0, v3.15.1, v3.23.0]
