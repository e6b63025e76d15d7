apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "egret.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "egret.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # A replica that cannot start, as when the database is down, does not hold up its node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "egret.selector" . | nindent 6 }}
