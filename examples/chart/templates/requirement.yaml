{{- /* A plain object, not a hook: Helm waits for no hook but a Job or a Pod. */}}
{{- if .Capabilities.APIVersions.Has "crdpm.dev/v1alpha1/APIRequirement" }}
apiVersion: crdpm.dev/v1alpha1
kind: APIRequirement
metadata:
  name: {{ .Release.Name }}
spec:
  export: teapots
  resources:
    - {kind: Teapot, versions: [v1], fields: [.spec.steepSeconds]}
{{- end }}
