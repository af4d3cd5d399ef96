apiVersion: crdpm.dev/v1alpha1
kind: APIRequirement
metadata: {name: waiter, namespace: cafe}
spec:
  export: teapots
  resources:
    - {kind: Teapot, versions: [v1]}
