# The same file goes to every cluster.
apiVersion: crdpm.dev/v1alpha1
kind: CrdExtension
metadata: {name: teapots}
spec:
  source: oci://127.0.0.1:5001/apis/teapots
  upgradePolicy: Latest
  version: "<2"  # publish refuses a breaking change within a major version
  interval: 10m
