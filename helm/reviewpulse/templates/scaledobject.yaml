{{- if .Values.autoscaling.enabled }}
{{- $settings := .Values.settings }}
{{- $secrets := .Values.secrets }}
{{- if lt (int .Values.autoscaling.maxReplicas) (int .Values.replicas) }}
{{- fail "autoscaling.maxReplicas is below replicas" }}
{{- end }}
{{- if and $settings.sasl_username (not $secrets.sasl_username) }}
{{- fail "KEDA reads the user's name from a Secret: move settings.sasl_username to secrets" }}
{{- end }}
{{- $references := list }}
{{- range $key, $parameter := dict "sasl_username" "username" "sasl_password" "password" "tls_ca_file" "ca" "tls_cert_file" "cert" "tls_key_file" "key" "tls_key_password" "keyPassword" }}
{{- with get $secrets $key }}
{{- $references = append $references (merge (dict "parameter" $parameter) .) }}
{{- end }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "reviewpulse.metadata" (list . "" dict) | nindent 2 }}
spec:
  scaleTargetRef:
    kind: StatefulSet
    name: {{ include "reviewpulse.name" . }}
  minReplicaCount: {{ max 1 .Values.replicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change moves partitions, and lag grows while their state is restored.
      behavior:
        scaleUp: {stabilizationWindowSeconds: 180}
        scaleDown: {stabilizationWindowSeconds: 1800}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ nospace $settings.broker | quote }}
        consumerGroup: reviewpulse.{{ $settings.pipeline }}
        # Only the input: the group's other topics hold work that more workers do not speed up.
        topic: {{ $settings.input_topic | default $settings.pipeline | quote }}
        lagThreshold: {{ int .Values.autoscaling.lagPerWorker | quote }}
        # A worker reads a partition without a committed offset from its start.
        offsetResetPolicy: earliest
        {{- if or $settings.tls $secrets.tls_ca_file $secrets.tls_cert_file }}
        tls: enable
        {{- end }}
        {{- if $secrets.sasl_password }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") ($settings.sasl_mechanism | default "PLAIN") }}
        {{- end }}
      {{- if $references }}
      authenticationRef:
        name: {{ include "reviewpulse.name" . }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "reviewpulse.metadata" (list . "" dict) | nindent 2 }}
spec:
  secretTargetRef: {{ toJson $references }}
      {{- end }}
{{- end }}
