{{- $name := include "egret.name" . }}
{{- $fleet := include "egret.fleet" . }}
{{- $secrets := concat (list .Values.fleet.database.secret .Values.fleet.keyFile.secret) (.Values.secrets | default list) | uniq }}
{{- if eq (int .Values.ports.proxy) (int .Values.ports.admin) }}
  {{- fail "ports.proxy and ports.admin must differ" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "egret.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-replicas
  podManagementPolicy: Parallel # No replica needs another. An update still takes one at a time.
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "egret.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "egret.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: egret
        # Policies are reloaded live, but a change to this section takes a restart.
        checksum/fleet: {{ sha256sum $fleet | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The last 30 seconds are for sealing the log and shipping its end.
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.drainSeconds 30 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "egret.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: egret
          image: {{ include "egret.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/policy
            - --listen=[$(POD_IP)]:{{ .Values.ports.proxy }} # egret takes either family in brackets.
            - --admin=[$(POD_IP)]:{{ .Values.ports.admin }}
            - --threads={{ .Values.threads }}
            - --agent-memory={{ .Values.agentMemory }}
            - --drain={{ .Values.shutdown.drainSeconds }}s
            - --log-format=json
            {{- if .Values.auditStdout }}
            - --audit-stdout
            {{- end }}
          env:
            # A volume's top belongs to root. egret makes this folder its own, with mode 0700.
            - {name: EGRET_HOME, value: /state/egret}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: proxy, containerPort: {{ .Values.ports.proxy }}}
            - {name: admin, containerPort: {{ .Values.ports.admin }}}
          # None of these depends on the database, so an outage takes no running replica away.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- with .Values.shutdown.delaySeconds }}
          lifecycle:
            preStop: {sleep: {seconds: {{ . }}}}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # Whole folders, since a subPath mount is never updated.
            - {name: state, mountPath: /state}
            - {name: policy, mountPath: /policy, readOnly: true}
            - {name: files, mountPath: /files, readOnly: true}
            {{- range $number, $secret := $secrets }}
            - {name: secret-{{ $number }}, mountPath: /secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "egret.containerSecurity" . | nindent 12 }}
        {{- if .Values.prune.enabled }}
        - name: prune
          image: {{ include "egret.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - audit
            - prune
            - --before={{ .Values.prune.before }}
            - --max-size={{ .Values.prune.maxSize }}
            - --every={{ .Values.prune.everySeconds }}s
          env:
            - {name: EGRET_HOME, value: /state/egret}
          volumeMounts:
            - {name: state, mountPath: /state}
          resources: {{- toYaml .Values.prune.resources | nindent 12 }}
          securityContext: {{- include "egret.containerSecurity" . | nindent 12 }}
        {{- end }}
      volumes:
        - name: policy
          configMap: {name: {{ $name }}-policy}
        - name: files
          configMap: {name: {{ $name }}-files}
        {{- range $number, $secret := $secrets }}
        - name: secret-{{ $number }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 288} # 0440: for root and the fsGroup.
        {{- end }}
        {{- if not .Values.state.persistent }}
        - name: state
          emptyDir: {sizeLimit: {{ .Values.state.size }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- if .Values.state.persistent }}
  # A claim may hold records that the database lacks.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- if kindIs "string" .Values.state.storageClass }}
        storageClassName: {{ quote .Values.state.storageClass }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.state.size }}}
  {{- end }}
