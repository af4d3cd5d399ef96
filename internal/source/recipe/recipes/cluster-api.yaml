format: 1
name: cluster-api
description: Clusters and their machines as objects, without any provider
source: https://github.com/kubernetes-sigs/cluster-api
groups: [addons.cluster.x-k8s.io, cluster.x-k8s.io, ipam.cluster.x-k8s.io, runtime.cluster.x-k8s.io]
kinds:
  - Cluster
  - ClusterClass
  - ClusterResourceSet
  - ClusterResourceSetBinding
  - ExtensionConfig
  - IPAddress
  - IPAddressClaim
  - Machine
  - MachineDeployment
  - MachineDrainRule
  - MachineHealthCheck
  - MachinePool
  - MachineSet
git:
  standard: [core/config/crd/bases, config/crd/bases]
  # The project adds the conversion webhook with kustomize, and to more CRDs from v1.11 on.
  patches:
    - crds: [cluster*, machine*]
      merge: &webhook
        metadata:
          annotations: {cert-manager.io/inject-ca-from: capi-system/capi-serving-cert}
        spec:
          conversion:
            strategy: Webhook
            webhook:
              clientConfig: {service: {namespace: capi-system, name: capi-webhook-service, path: /convert}}
              conversionReviewVersions: [v1, v1beta1]
    - {crds: [ipaddress*, extensionconfigs.*], version: ">=1.11.0-0", merge: *webhook}
    - crds: [cluster*, machine*, ipaddress*, extensionconfigs.*]
      version: ">=1.13.0-0"
      merge: {spec: {conversion: {webhook: {conversionReviewVersions: [v1]}}}}
releases:
  # Older releases were not checked.
  skip: ["<1.0.0"]
checked: [v1.0.5, v1.10.10, v1.11.11, v1.14.0]
