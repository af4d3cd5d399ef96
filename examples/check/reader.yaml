# What `crdpm check` and `crdpm audit` need. Add each API group whose objects they are to scan.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: crdpm-reader}
rules:
- apiGroups: [apiextensions.k8s.io, crdpm.dev, gateway.networking.k8s.io]
  resources: ["*"]
  verbs: [get, list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list]
# Whether a conversion webhook has its Service.
- apiGroups: [""]
  resources: [services]
  verbs: [get]
# Who watches which API version, on each API server.
- nonResourceURLs: [/metrics]
  verbs: [get]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubernetes]
  verbs: [get]
