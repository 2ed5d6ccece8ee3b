{{- /* The words that Driftbell's config takes for true. */}}
{{- $enabled := ((.Values.config).admissionProbe).enabled | toString | lower }}
{{- if contains "${" $enabled }}
  {{- fail "config.admissionProbe.enabled decides what rights the chart grants, so write true or false, not a variable." }}
{{- end }}
{{- if and .Values.rbac.create (has $enabled (list "true" "1" "yes" "on" "y" "enabled")) }}
{{- range .Values.rbac.probe }}
  {{- if or (has "rbac.authorization.k8s.io" .apiGroups) (has "admissionregistration.k8s.io" .apiGroups) }}
    {{- fail "rbac.probe names RBAC or admission configuration, which is never probed and could undo the guard. Remove it." }}
  {{- end }}
{{- end }}
{{- $name := printf "%s-dry-run-only" (include "driftbell.clusterName" .) }}
# A dry run needs the same "patch" as a real write, so this refuses every write by Driftbell that is not a dry run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "driftbell.labels" . | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-wave: '-1'
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ['*']
        apiVersions: ['*']
        operations: [CREATE, UPDATE, DELETE]
        resources: ['*/*']
  matchConditions:
    - name: is-driftbell
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "driftbell.serviceAccount" . }}'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: Driftbell may only send dry runs
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "driftbell.labels" . | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-wave: '-1'
spec:
  policyName: {{ $name }}
  validationActions: [Deny]

{{- $patchRules := include "driftbell.chosenRules" (dict "key" "rbac.probe" "kinds" .Values.rbac.probe "verb" "patch") }}
{{- range .Values.namespaces }}
  {{- include "driftbell.grant" (dict "root" $ "suffix" "-admission-probe" "namespace" . "rules" $patchRules) }}
{{- end }}
{{- $rules := print (ternary $patchRules "" (empty .Values.namespaces)) (include "driftbell.failOpenRules" .) }}
{{- include "driftbell.grant" (dict "root" . "suffix" "-admission-probe" "rules" $rules) }}
{{- end }}
