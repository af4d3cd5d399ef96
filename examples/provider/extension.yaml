# A provider keeps the newest standard release in every cluster that it runs.
apiVersion: crdpm.dev/v1alpha1
kind: CrdExtension
metadata: {name: teapots}
spec:
  source: oci://127.0.0.1:5001/apis/teapots
  channel: standard
  upgradePolicy: Latest      # but no further than suits the requirements that are met today
  groups: [tea.example.com]  # whatever is published, nothing else is installed
  interval: 10m
