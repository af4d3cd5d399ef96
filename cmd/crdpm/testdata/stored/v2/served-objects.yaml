apiVersion: v1
items:
- apiVersion: tea.example.com/v2
  kind: Teapot
  metadata:
    annotations:
      crdpm.dev/kept: '{"format":1,"versions":{"v1":{"fields":{"spec":{"fields":{"milk":{"set":["Last"]}}}}}}}'
    creationTimestamp: "2026-12-30T08:54:48Z"
    generation: 3
    name: breakfast
    namespace: cafe
    resourceVersion: "279"
    uid: ea9cfcf5-2bfd-4b0b-b61e-ac030646fa76
  spec:
    celsius: 95
    cups: 2
    steepSeconds: 480
    tea: Black
kind: List
metadata:
  resourceVersion: ""
