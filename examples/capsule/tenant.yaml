# A Tenant as Capsule v0.0.5 has it.
apiVersion: capsule.clastix.io/v1alpha1
kind: Tenant
metadata:
  name: bakery
spec:
  owner:
    kind: User
    name: maria # She signs for the bills.
  # One for each shop.
  namespaceQuota: 3
  namespacesMetadata:
    additionalLabels: {cost-centre: "7"}
    additionalAnnotations: {contact: maria}
  servicesMetadata: {}
  externalServiceIPs:
    allowed: [192.0.2.0/24]
  ingressClasses:
    allowed: [public]
  ingressHostnames:
    allowedRegex: '.*\.bakery\.example'
  storageClasses:
    allowed: [fast]
  limitRanges:
    - limits:
        - type: Pod
          max: {cpu: 2, memory: 1Gi}
  networkPolicies:
    - podSelector: {}
      policyTypes: [Ingress]
  resourceQuotas:
    - hard: {pods: "10"}
