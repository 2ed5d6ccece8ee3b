# Generated from deploy/helm/driftbell by `npm run manifests`.
# Rights for the admission probe, for the account in driftbell.yaml. See docs/policy.md.
# Apply the whole file or none of it. It needs Kubernetes 1.30 or later.
# A dry run needs the same "patch" as a real write, so this refuses every write by Driftbell that is not a dry run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: driftbell-dry-run-only
  labels:
    app.kubernetes.io/name: driftbell
    app.kubernetes.io/instance: "driftbell"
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
      expression: request.userInfo.username == 'system:serviceaccount:driftbell:driftbell'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: Driftbell may only send dry runs
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: driftbell-dry-run-only
  labels:
    app.kubernetes.io/name: driftbell
    app.kubernetes.io/instance: "driftbell"
  annotations:
    argocd.argoproj.io/sync-wave: '-1'
spec:
  policyName: driftbell-dry-run-only
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: driftbell
    app.kubernetes.io/name: driftbell
  name: driftbell-admission-probe
rules:
  - apiGroups: ["apps"]
    resources: ["deployments","statefulsets","daemonsets"]
    verbs: [patch]
  - apiGroups: ["batch"]
    resources: ["cronjobs","jobs"]
    verbs: [patch]
  - apiGroups: ["argoproj.io"]
    resources: ["rollouts"]
    verbs: [patch]
  - apiGroups: [""]
    resources: ["services","persistentvolumeclaims"]
    verbs: [patch]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses","networkpolicies"]
    verbs: [patch]
  - apiGroups: ["autoscaling"]
    resources: ["horizontalpodautoscalers"]
    verbs: [patch]
  - apiGroups: ["policy"]
    resources: ["poddisruptionbudgets"]
    verbs: [patch]
  # To tell a warning that was fixed from a webhook that is down and fails open.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftbell
    app.kubernetes.io/name: driftbell
  name: driftbell-admission-probe
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: driftbell-admission-probe
subjects:
  - kind: ServiceAccount
    name: "driftbell"
    namespace: "driftbell"
