{{- $repository := required "Set image.repository. No image is published, so build and push one as in docs/install.md." .Values.image.repository }}
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- /* A tag of digits in a values file arrives as a float. */}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end }}
{{- $hasPassword := and .Values.redis.bundled .Values.redis.passwordSecret -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "driftbell.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # A pod with a bad config never gets ready, so the old ones stay.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "driftbell.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "driftbell.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "driftbell.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "driftbell.serviceAccount" . | quote }}
      automountServiceAccountToken: true
      {{- include "driftbell.pod" .Values | nindent 6 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "driftbell.labels" . | nindent 14 }}
      {{- if .Values.redis.bundled }}
      # Driftbell exits if Redis is absent at its start, and a new volume can take minutes.
      initContainers:
        - name: wait-for-redis
          image: {{ .Values.redis.image | quote }}
          # Any answer will do, even a demand for the password.
          command: [sh, -c, 'until timeout 3 redis-cli -h {{ include "driftbell.name" . }}-redis ping; do sleep 2; done']
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "driftbell.containerSecurity" . | nindent 10 }}
      {{- end }}
      containers:
        - name: driftbell
          image: {{ print $repository ":" $tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run]
          env:
            - name: DRIFTBELL_CONFIG
              value: /etc/driftbell/config/driftbell.yaml
            {{- if $hasPassword }}
            {{- include "driftbell.redisPassword" . | nindent 12 }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: {{ splitList ":" (include "driftbell.config" . | fromYaml).http.listen | last }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # A config error then shows in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "driftbell.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - { name: config, mountPath: /etc/driftbell/config, readOnly: true }
            {{- range $index, $secret := .Values.fileSecrets }}
            - { name: secret-{{ $index }}, mountPath: /etc/driftbell/secrets/{{ $secret }}, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "driftbell.name" . }} }
        {{- range $index, $secret := .Values.fileSecrets }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "driftbell.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # No pod is ready while Redis is down, which must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "driftbell.labels" . | nindent 6 }}
{{- end }}
