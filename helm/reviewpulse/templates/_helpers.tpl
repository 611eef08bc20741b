{{/* Kubernetes adds 11 characters to the names of StatefulSets and CronJobs, and allows 63. */}}
{{- define "reviewpulse.name" -}}
{{- $name := ternary .Release.Name (print "reviewpulse-" .Release.Name) (hasPrefix "reviewpulse" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 44 -}}
{{- $name = print (trunc 35 $name) "-" (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* Prometheus's `job` label, which keeps this release's series and alerts apart from any other's. */}}
{{- define "reviewpulse.job" -}}
reviewpulse/{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}

{{- define "reviewpulse.releaseLabels" -}}
app.kubernetes.io/name: reviewpulse
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "reviewpulse.workerLabels" -}}
{{ include "reviewpulse.releaseLabels" . }}
app.kubernetes.io/component: worker
{{- end }}

{{/* Takes the root, a suffix for the name, and more labels. */}}
{{- define "reviewpulse.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "reviewpulse.name" $root }}{{ index . 1 }}
namespace: {{ quote $root.Release.Namespace }}
labels:
  {{- include "reviewpulse.releaseLabels" $root | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  app.kubernetes.io/version: {{ quote $root.Chart.AppVersion }}
  {{- with index . 2 }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
