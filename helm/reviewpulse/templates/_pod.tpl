{{/* What the workers and the retraining job share. Each takes the values and the secrets to use. */}}

{{- define "reviewpulse.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson .values.podSecurityContext }}
{{- range $key, $value := pick .values "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "reviewpulse.securityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "reviewpulse.env" -}}
{{- $settings := deepCopy .values.settings -}}
{{- $_ := required "set settings.broker to Kafka's HOST:PORT" $settings.broker -}}
{{- if .values.storeClaim -}}
{{- if $settings.store }}{{ fail "set settings.store or storeClaim, not both" }}{{ end -}}
{{- $_ := set $settings "store" "/var/lib/reviewpulse-store" -}}
{{- end -}}
{{- $variables := .variables | default dict -}}
{{- range $key, $value := .values.env -}}
{{- $_ := set $variables $key (dict "value" $value) -}}
{{- end -}}
{{- range $key, $value := $settings -}}
{{- if kindIs "slice" $value }}{{ $value = join "," $value }}{{ end -}}
{{- /* toString would write a large number as 1e+06. */ -}}
{{- $text := ternary $value (toJson $value) (kindIs "string" $value) -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set $variables (print "REVIEWPULSE_" (upper $key)) (dict "value" $text) -}}
{{- end -}}
{{- end -}}
{{- range $key, $reference := .secrets -}}
{{- $name := print (ternary "" "REVIEWPULSE_" (hasPrefix "aws_" $key)) (upper $key) -}}
{{- $file := dict "value" (print "/etc/reviewpulse/" $key "/pem") -}}
{{- $secret := dict "valueFrom" (dict "secretKeyRef" $reference) -}}
{{- $_ := set $variables $name (ternary $file $secret (hasSuffix "_file" $key)) -}}
{{- end -}}
{{- range $name, $source := $variables }}
- {{ toJson (set $source "name" $name) }}
{{- end }}
{{- end }}

{{- define "reviewpulse.volumeMounts" -}}
- {name: tmp, mountPath: /tmp}
{{- range $key, $_ := .secrets }}
{{- if hasSuffix "_file" $key }}
- {name: {{ kebabcase $key }}, mountPath: /etc/reviewpulse/{{ $key }}, readOnly: true}
{{- end }}
{{- end }}
{{- if .values.storeClaim }}
- {name: store, mountPath: /var/lib/reviewpulse-store, readOnly: {{ not .publishes }}}
{{- end }}
{{- range .values.volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "reviewpulse.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- range $key, $reference := .secrets }}
{{- if hasSuffix "_file" $key }}
- name: {{ kebabcase $key }}
  secret:
    secretName: {{ quote $reference.name }}
    items: [{key: {{ quote $reference.key }}, path: pem}]
{{- end }}
{{- end }}
{{- with .values.storeClaim }}
- {name: store, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- end }}
{{- range .values.volumes }}
- {{ toJson . }}
{{- end }}
{{- end }}
