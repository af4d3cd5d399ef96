format: 1
name: capsule
description: Tenants that share a cluster, each with its own namespaces
source: https://github.com/projectcapsule/capsule
otherSources: [https://github.com/clastix/capsule]
groups: [capsule.clastix.io]
kinds:
  - CapsuleConfiguration
  - CustomQuota
  - GlobalCustomQuota
  - GlobalResourceQuota
  - GlobalTenantResource
  - QuantityLedger
  - ResourcePool
  - ResourcePoolClaim
  - RuleStatus
  - Tenant
  - TenantOwner
  - TenantResource
git:
  standard: [charts/capsule/crds]
  # From v0.7 on, a hook of the chart adds the conversion webhook.
  patches:
    - crds: [tenants.*, capsuleconfigurations.*]
      version: ">=0.7.0-0"
      merge:
        spec:
          conversion:
            strategy: Webhook
            webhook:
              clientConfig: {service: {namespace: capsule-system, name: capsule-webhook-service, path: /convert, port: 443}}
              conversionReviewVersions: [v1beta1, v1beta2]
releases:
  # Those have no conversion webhook in that folder.
  skip: ["<0.1.1"]
checked: [v0.1.1, v0.6.2, v0.7.4, v0.14.0]
