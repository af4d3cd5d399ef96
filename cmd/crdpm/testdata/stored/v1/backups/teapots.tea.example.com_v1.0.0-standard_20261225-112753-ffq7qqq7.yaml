# crdpm backup: {"format":1,"export":"teapots","crd":"teapots.tea.example.com","from":{"version":"v1.0.0","channel":"experimental"},"to":{"version":"v1.0.0","channel":"standard"},"paths":[".spec.steepSeconds"],"time":"2026-12-25T11:27:53.065426289Z"}
---
apiVersion: tea.example.com/v1
kind: Teapot
metadata:
  creationTimestamp: "2026-12-25T11:27:51Z"
  generation: 1
  name: breakfast
  namespace: cafe
  resourceVersion: "205"
  uid: "95b7f9f0-b923-4a2f-849a-95003950f60a"
spec:
  celsius: 95
  cups: 2
  steepSeconds: 240
  tea: Black
# end of crdpm backup: {"objects":1}
