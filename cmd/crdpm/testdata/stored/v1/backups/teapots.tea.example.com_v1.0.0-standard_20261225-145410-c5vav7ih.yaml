# crdpm backup: {"format":1,"export":"teapots","crd":"teapots.tea.example.com","from":{"version":"v1.0.0","channel":"experimental"},"to":{"version":"v1.0.0","channel":"standard"},"paths":[".spec.steepSeconds"],"time":"2026-12-25T14:54:10.023167473Z"}
---
apiVersion: tea.example.com/v1
kind: Teapot
metadata:
  creationTimestamp: "2026-12-25T14:54:08Z"
  generation: 1
  name: breakfast
  namespace: cafe
  resourceVersion: "205"
  uid: "5f76f1bc-4a62-43f3-9cec-9ea4867bb954"
spec:
  celsius: 95
  cups: 2
  steepSeconds: 240
  tea: Black
# end of crdpm backup: {"objects":1}
