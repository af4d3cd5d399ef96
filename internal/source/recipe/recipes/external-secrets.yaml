format: 1
name: external-secrets
description: Secrets copied from vaults and cloud secret stores
source: https://github.com/external-secrets/external-secrets
groups: [external-secrets.io, generators.external-secrets.io]
kinds:
  - ACRAccessToken
  - BeyondtrustWorkloadCredentialsDynamicSecret
  - CloudsmithAccessToken
  - ClusterExternalSecret
  - ClusterGenerator
  - ClusterPushSecret
  - ClusterSecretStore
  - ECRAuthorizationToken
  - ExternalSecret
  - Fake
  - GCRAccessToken
  - GeneratorState
  - GithubAccessToken
  - GitlabDeployToken
  - Grafana
  - MFA
  - Password
  - PushSecret
  - QuayAccessToken
  - SSHKey
  - STSSessionToken
  - SecretStore
  - UUID
  - VaultDynamicSecret
  - Webhook
git:
  standard: [deploy/crds/bundle.yaml]
releases:
  # Before v0.16.1 the bundle has a placeholder for its conversion webhook, which only the chart fills in.
  skip: ["<0.16.1"]
  needs:
    - {version: ">=0.20.0", kubernetes: ">=1.31"} # selectableFields
checked: [v0.16.1, v1.2.0, v2.9.0]
