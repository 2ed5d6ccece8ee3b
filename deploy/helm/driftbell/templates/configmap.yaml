apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "driftbell.metadata" . | nindent 2 }}
data:
  driftbell.yaml: |
    {{- include "driftbell.config" . | nindent 4 }}
