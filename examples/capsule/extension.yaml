# Capsule's Tenant from v1alpha1 to v1beta1, with no conversion webhook. Its publisher
# declares no rules, so the cluster's owner does: all that the two schemas determine.
apiVersion: crdpm.dev/v1alpha1
kind: CrdExtension
metadata: {name: capsule}
spec:
  source: oci://127.0.0.1:5001/apis/capsule
  version: v0.1.0
  conversions:
    - crd: tenants.capsule.clastix.io
      from: v1alpha1
      to: v1beta1
      rules:
        - {from: .spec.owner, to: .spec.owners, value: "[self]"}
        - {from: .spec.namespaceQuota, to: .spec.namespaceOptions.quota}
        - {from: .spec.namespacesMetadata, to: .spec.namespaceOptions.additionalMetadata}
        - {from: .spec.namespaceOptions.additionalMetadata.additionalLabels, to: .spec.namespaceOptions.additionalMetadata.labels}
        - {from: .spec.namespaceOptions.additionalMetadata.additionalAnnotations, to: .spec.namespaceOptions.additionalMetadata.annotations}
        - {from: .spec.servicesMetadata, to: .spec.serviceOptions.additionalMetadata}
        - {from: .spec.serviceOptions.additionalMetadata.additionalLabels, to: .spec.serviceOptions.additionalMetadata.labels}
        - {from: .spec.serviceOptions.additionalMetadata.additionalAnnotations, to: .spec.serviceOptions.additionalMetadata.annotations}
        - {from: .spec.externalServiceIPs, to: .spec.serviceOptions.externalIPs}
        - {from: .spec.ingressClasses, to: .spec.ingressOptions.allowedClasses}
        - {from: .spec.ingressHostnames, to: .spec.ingressOptions.allowedHostnames}
        - {from: .spec.limitRanges, to: .spec.limitRanges.items}
        - {from: .spec.networkPolicies, to: .spec.networkPolicies.items}
        - {from: .spec.resourceQuotas, to: .spec.resourceQuotas.items}
