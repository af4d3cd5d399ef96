# In a real chart, the Deployment and all that goes with it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  steepSeconds: "240"
