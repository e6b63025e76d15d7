{{- if not .Values.policies }}
  {{- fail "give at least one agent a policy, as in --set-file policies.coder=coder.yaml" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "egret.name" . }}-policy
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "egret.labels" . | nindent 4 }}
data:
  {{- range $agent, $text := .Values.policies }}
  {{ $agent }}.yaml: {{ include "egret.policy" (dict "agent" $agent "text" $text "fleet" (include "egret.fleet" $)) | toYaml | indent 2 | trim }}
  {{- end }}
---
# Apart from the policies, since `serve` takes each *.yaml in their folder for an agent.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "egret.name" . }}-files
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "egret.labels" . | nindent 4 }}
data: {{ toJson (.Values.files | default dict) }}
