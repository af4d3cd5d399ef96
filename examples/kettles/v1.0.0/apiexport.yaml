apiVersion: crdpm.dev/v1alpha1
kind: APIExport
metadata: {name: kettles}
spec:
  version: v1.0.0
  channels:
    standard: {paths: [kettles.yaml]}
