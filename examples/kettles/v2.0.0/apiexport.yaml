apiVersion: crdpm.dev/v1alpha1
kind: APIExport
metadata: {name: kettles}
spec:
  version: v2.0.0
  channels:
    standard: {paths: [kettles.yaml]}
  conversions:
    - crd: kettles.example.com
      from: v1alpha1
      to: v1
      rules:
        - {from: .spec.temp, to: .spec.celsius}
        - {from: .spec.owner, to: .spec.owners, value: "[self]", reverse: "self[0]"}
