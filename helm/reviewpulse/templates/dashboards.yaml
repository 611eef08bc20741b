{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reviewpulse.metadata" (list . "-dashboards" .Values.dashboards.labels) | nindent 2 }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  reviewpulse-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
