apiVersion: v1
kind: Service
metadata:
  name: {{ include "egret.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "egret.labels" . | nindent 4 }}
    app.kubernetes.io/component: proxy
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{- include "egret.selector" . | nindent 4 }}
  ports:
    - {name: proxy, port: {{ .Values.ports.proxy }}, targetPort: proxy}
---
# Lists every replica, ready or not, for a scraper.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "egret.name" . }}-replicas
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "egret.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "egret.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: {{ .Values.ports.admin }}, targetPort: admin}
