{{- if .Values.prometheusRule.enabled }}
{{- $job := include "reviewpulse.job" . }}
{{- $changes := deepCopy .Values.prometheusRule.alerts }}
{{- $groups := list }}
{{- range $path, $_ := .Files.Glob "rules/*.yaml" }}
{{- /* Each release watches only itself, so two in one Prometheus never repeat an alert. */}}
{{- $file := $.Files.Get $path | replace `job=~"reviewpulse.*"` (printf "job=%q" $job) | fromYaml }}
{{- range $group := $file.groups }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
{{- $change := get $changes ($rule.alert | default "") | default dict }}
{{- if $rule.alert }}
{{- $own := dict "labels" (dict "job" $job "namespace" $.Release.Namespace) }}
{{- $rule = mergeOverwrite $rule $own (omit $change "enabled") }}
{{- end }}
{{- if dig "enabled" true $change }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- $groups = append $groups (set $group "rules" $rules) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "reviewpulse.metadata" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
