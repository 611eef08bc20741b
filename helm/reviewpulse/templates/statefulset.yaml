{{- $pod := dict "values" .Values "secrets" .Values.secrets -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "reviewpulse.metadata" (list . "" dict) | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  serviceName: {{ include "reviewpulse.name" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "reviewpulse.workerLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "reviewpulse.workerLabels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "reviewpulse.pod" $pod | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "reviewpulse.workerLabels" . | nindent 14 }}
      containers:
        - name: worker
          image: {{ quote .Values.image }}
          command: [reviewpulse, run, --state-dir, /var/lib/reviewpulse]
          env:
            {{- include "reviewpulse.env" $pod | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ .Values.settings.port }}}
          # Only readiness waits for Kafka and a restore, so neither gets a worker killed.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 8
          # Slow to fail, so that a short rebalance does not take every worker out of the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "reviewpulse.securityContext" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: state, mountPath: /var/lib/reviewpulse}
            {{- include "reviewpulse.volumeMounts" $pod | nindent 12 }}
      volumes:
        {{- include "reviewpulse.volumes" $pod | nindent 8 }}
  {{- with .Values.state }}
  {{- if not .persistent }}
        - {name: state, emptyDir: {sizeLimit: {{ quote .size }}}}
  {{- else }}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .size }}}}
        {{- with .storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
  {{- end }}
