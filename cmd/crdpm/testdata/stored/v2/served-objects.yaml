apiVersion: v1
items:
- apiVersion: tea.example.com/v2
  kind: Teapot
  metadata:
    annotations:
      crdpm.dev/kept: '{"format":1,"versions":{"v1":{"fields":{"spec":{"fields":{"milk":{"set":["Last"]}}}}}}}'
    creationTimestamp: "2026-12-30T07:58:01Z"
    generation: 3
    name: breakfast
    namespace: cafe
    resourceVersion: "279"
    uid: b1ac618e-5d7d-4e77-b7f5-6ce1886e6f2f
  spec:
    celsius: 95
    cups: 2
    steepSeconds: 480
    tea: Black
kind: List
metadata:
  resourceVersion: ""
