apiVersion: crdpm.dev/v1alpha1
kind: APIRequirement
metadata: {name: brewer, namespace: kitchen}
spec:
  export: teapots
  resources:
    - {kind: Teapot, fields: [.spec.steepSeconds]}
