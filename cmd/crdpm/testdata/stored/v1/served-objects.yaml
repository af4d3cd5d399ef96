apiVersion: v1
items:
- apiVersion: tea.example.com/v2
  kind: Teapot
  metadata:
    annotations:
      crdpm.dev/kept: '{"format":1,"versions":{"v1":{"fields":{"spec":{"fields":{"milk":{"set":["Last"]}}}}}}}'
    creationTimestamp: "2026-12-25T14:54:08Z"
    generation: 3
    name: breakfast
    namespace: cafe
    resourceVersion: "270"
    uid: 5f76f1bc-4a62-43f3-9cec-9ea4867bb954
  spec:
    celsius: 95
    cups: 2
    steepSeconds: 480
    tea: Black
kind: List
metadata:
  resourceVersion: ""
