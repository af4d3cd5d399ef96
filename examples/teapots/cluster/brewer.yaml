apiVersion: crdpm.dev/v1alpha1
kind: APIRequirement
metadata: {name: brewer, namespace: kitchen}
spec:
  export: teapots
  minVersion: v1.0.0
