apiVersion: crdpm.dev/v1alpha1
kind: APIDeployment
metadata: {name: teapots}
spec:
  template: {source: "oci://127.0.0.1:5001/apis/teapots", version: v1.1.0, channel: experimental}
  waves:
    - {name: canary, selector: {matchLabels: {ring: canary}}}
    - {name: rest, selector: {}}
