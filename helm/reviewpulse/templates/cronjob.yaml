{{- if .Values.retrain.enabled }}
{{- if not (or .Values.settings.store .Values.storeClaim) }}
{{- fail "retrain publishes to a store: set settings.store or storeClaim" }}
{{- end }}
{{- $retrain := .Values.retrain }}
{{- $secrets := mergeOverwrite (deepCopy (omit .Values.secrets "page_token" "notify")) $retrain.secrets }}
{{- /* torch would start a thread for each of the node's cores. */}}
{{- $threads := dict "valueFrom" (dict "resourceFieldRef" (dict "resource" "requests.cpu")) }}
{{- $pod := dict "values" .Values "secrets" $secrets "publishes" true "variables" (dict "OMP_NUM_THREADS" $threads) }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "reviewpulse.metadata" (list . "-retrain" dict) | nindent 2 }}
spec:
  schedule: {{ quote $retrain.schedule }}
  timeZone: {{ quote $retrain.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ int $retrain.deadlineSeconds }}
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # The gate refused the new bundle. It would do so again.
          - {action: FailJob, onExitCodes: {operator: In, values: [3]}}
          - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      template:
        metadata:
          labels:
            {{- include "reviewpulse.releaseLabels" . | nindent 12 }}
            app.kubernetes.io/component: retrain
          annotations: {{ toJson .Values.podAnnotations }}
        spec:
          {{- include "reviewpulse.pod" $pod | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: retrain
              image: {{ quote $retrain.image }}
              command: [reviewpulse, retrain, --work, /tmp/retrain]
              args: {{ toJson $retrain.args }}
              env:
                {{- include "reviewpulse.env" $pod | trim | nindent 16 }}
              resources: {{ toJson $retrain.resources }}
              securityContext:
                {{- include "reviewpulse.securityContext" . | nindent 16 }}
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
                {{- include "reviewpulse.volumeMounts" $pod | nindent 16 }}
          volumes:
            {{- include "reviewpulse.volumes" $pod | nindent 12 }}
{{- end }}
