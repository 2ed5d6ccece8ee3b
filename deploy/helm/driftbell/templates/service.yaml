apiVersion: v1
kind: Service
metadata:
  {{- include "driftbell.metadata" . | nindent 2 }}
spec:
  {{- if eq (int .Values.replicas) 1 }}
  # A replica that cannot watch is not ready, and there is no other to take Slack's clicks.
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "driftbell.labels" . | nindent 4 }}
  ports:
    - { name: http, port: 9464, targetPort: http }
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "driftbell.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "driftbell.labels" . | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  # Gives job="driftbell", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "driftbell.labels" . | nindent 6 }}
  endpoints:
    - { port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }} }
{{- end }}
