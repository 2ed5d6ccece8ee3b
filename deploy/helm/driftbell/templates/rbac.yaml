{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "driftbell.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "driftbell.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- if .Values.rbac.create }}
  {{- $evidence := include "driftbell.chosenRules" (dict "key" "rbac.evidence" "kinds" .Values.rbac.evidence "verb" "get") }}
  {{- $rules := print (include "driftbell.watchRules" .) $evidence }}
  {{- $namespaceRules := include "driftbell.namespaceRules" . }}
  {{- range .Values.namespaces }}
    {{- include "driftbell.grant" (dict "root" $ "namespace" . "rules" $rules) }}
  {{- end }}
  {{- if not .Values.namespaces }}
    {{- include "driftbell.grant" (dict "root" . "rules" (print $rules $namespaceRules)) }}
  {{- else if .Values.rbac.readNamespaces }}
    {{- include "driftbell.grant" (dict "root" . "rules" $namespaceRules) }}
  {{- end }}
{{- end }}
