{{- if .Values.networkPolicy.enabled }}
{{- $settings := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "egret.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "egret.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "egret.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $settings.gatewayEgress }}, Egress{{ end }}]
  ingress:
    - ports: [{protocol: TCP, port: {{ .Values.ports.proxy }}}]
      from:
        {{- range $settings.agents }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ .namespace | default $.Release.Namespace | quote }}}
          podSelector: {{- toYaml .podSelector | nindent 12 }}
        {{- end }}
    {{- with $settings.scrapers }}
    - ports: [{protocol: TCP, port: {{ $.Values.ports.admin }}}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- with $settings.gatewayEgress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}

{{- range $settings.agents }}
{{- $namespace := .namespace | default $.Release.Namespace }}
{{- if and (eq $namespace $.Release.Namespace) (not .podSelector.matchLabels) (not .podSelector.matchExpressions) }}
  {{- fail "networkPolicy.agents: an empty podSelector in the release's namespace would cut off the gateway too; name a label, or another namespace" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- /* Named by what it selects, so that no upgrade takes it away from running pods. */}}
  name: {{ include "egret.name" $ }}-agents-{{ list $.Release.Namespace .podSelector | toJson | sha256sum | trunc 8 }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "egret.labels" $ | nindent 4 }}
    app.kubernetes.io/component: agents
  annotations:
    helm.sh/resource-policy: keep # Otherwise an uninstall would set the agents free.
spec:
  podSelector: {{- toYaml .podSelector | nindent 4 }}
  policyTypes: [Ingress, Egress] # The answers to a connection that comes in are a way out too.
  {{- with .ingress }}
  ingress: {{- toYaml . | nindent 4 }}
  {{- end }}
  egress:
    - ports: [{protocol: TCP, port: {{ $.Values.ports.proxy }}}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels: {{- include "egret.selector" $ | nindent 14 }}
    {{- with .egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
