apiVersion: tea.example.com/v1
kind: Teapot
metadata: {name: afternoon, namespace: cafe}
spec:
  tea: Black
  celsius: 95
  milk: Last
