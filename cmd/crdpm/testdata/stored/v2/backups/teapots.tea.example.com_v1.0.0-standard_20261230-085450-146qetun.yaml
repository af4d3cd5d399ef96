# crdpm backup: {"format":1,"export":"teapots","crd":"teapots.tea.example.com","from":{"version":"v1.0.0","channel":"experimental"},"to":{"version":"v1.0.0","channel":"standard"},"paths":[".spec.steepSeconds"],"time":"2026-12-30T08:54:50.146807571Z"}
---
apiVersion: tea.example.com/v1
kind: Teapot
metadata:
  creationTimestamp: "2026-12-30T08:54:48Z"
  generation: 1
  name: breakfast
  namespace: cafe
  resourceVersion: "205"
  uid: ea9cfcf5-2bfd-4b0b-b61e-ac030646fa76
spec:
  celsius: 95
  cups: 2
  steepSeconds: 240
  tea: Black
# end of crdpm backup: {"objects":1}
