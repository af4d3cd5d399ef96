apiVersion: crdpm.dev/v1alpha1
kind: CrdExtension
metadata: {name: teapots}
spec:
  source: oci://127.0.0.1:5001/apis/teapots
