apiVersion: crdpm.dev/v1alpha1
kind: APIRequirement
metadata: {name: knitter, namespace: attic}
spec:
  export: teapots
  resources:
    - {kind: Teapot, fields: [.spec.cozy]}
