apiVersion: tea.example.com/v1
kind: Teapot
metadata: {name: breakfast, namespace: cafe}
spec:
  tea: Black
  celsius: 95
  steepSeconds: 240
