# crdpm backup: {"format":1,"export":"teapots","crd":"teapots.tea.example.com","from":{"version":"v1.0.0","channel":"experimental"},"to":{"version":"v1.0.0","channel":"standard"},"paths":[".spec.steepSeconds"],"time":"2026-12-30T07:58:02.34803573Z"}
---
apiVersion: tea.example.com/v1
kind: Teapot
metadata:
  creationTimestamp: "2026-12-30T07:58:01Z"
  generation: 1
  name: breakfast
  namespace: cafe
  resourceVersion: "205"
  uid: b1ac618e-5d7d-4e77-b7f5-6ce1886e6f2f
spec:
  celsius: 95
  cups: 2
  steepSeconds: 240
  tea: Black
# end of crdpm backup: {"objects":1}
