apiVersion: v1
kind: Service
metadata:
  {{- include "reviewpulse.metadata" (list . "" dict) | nindent 2 }}
spec:
  selector:
    {{- include "reviewpulse.workerLabels" . | nindent 4 }}
  # Each worker that is asked for the page builds an index for it.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: {{ .Values.settings.port }}, targetPort: http}
