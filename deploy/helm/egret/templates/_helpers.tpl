{{/* Short enough for the suffixes that this chart and a StatefulSet add. */}}
{{- define "egret.name" -}}
{{- $usual := ternary .Release.Name (printf "%s-egret" .Release.Name) (contains "egret" .Release.Name) -}}
{{- .Values.fullnameOverride | default $usual | replace "." "-" | trunc 44 | trimAll "-" -}}
{{- end -}}

{{- define "egret.selector" -}}
app.kubernetes.io/name: egret
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "egret.labels" -}}
{{ include "egret.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "egret.image" -}}
{{- $image := .Values.image -}}
{{- required "set image.repository to where you pushed the image of deploy/Dockerfile" $image.repository -}}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end -}}

{{- define "egret.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}

{{/* The section that every policy gets. */}}
{{- define "egret.fleet" -}}
{{- $fleet := .Values.fleet -}}
{{- $database := required "set fleet.database.secret to the name of a Secret that holds the connection string" $fleet.database.secret -}}
{{- $key := required "set fleet.keyFile.secret to the name of a Secret that holds the file from `egret fleet keygen`" $fleet.keyFile.secret -}}
fleet:
  postgres: file:/secrets/{{ $database }}/{{ $fleet.database.key }}
  key_file: /secrets/{{ $key }}/{{ $fleet.keyFile.key }}
  max_silence: {{ $fleet.maxSilence }}
{{- end -}}

{{/*
One policy, from `agent`, `text` and `fleet`. The text is only added to, so egret's line numbers are
its author's, and Helm's YAML cannot turn `off` into `false`.
*/}}
{{- define "egret.policy" -}}
{{- $given := fromYaml .text -}}
{{- if hasKey $given "Error" -}}
  {{- fail (printf "policies.%s is not a YAML map: %s" .agent $given.Error) -}}
{{- else if not (hasKey $given "version") -}}
  {{- fail (printf "policies.%s needs the line `version: 1`" .agent) -}}
{{- else if hasKey $given "fleet" -}}
  {{- fail (printf "policies.%s has a `fleet` section; take it out, since the chart adds its own" .agent) -}}
{{- end -}}
{{- $lines := list (trimSuffix "\n" .text) -}}
{{- if not (hasKey $given "name") -}}
  {{- $lines = append $lines (printf "name: %q" .agent) -}}
{{- else if ne (toString $given.name) .agent -}}
  {{- fail (printf "policies.%s has the name \"%v\"; make the two the same" .agent $given.name) -}}
{{- end -}}
{{- $whole := append $lines .fleet | join "\n" -}}
{{- if not (hasKey (fromYaml $whole) "fleet") -}}
  {{- fail (printf "policies.%s cannot be added to; write one document, with each top-level key at the start of a line" .agent) -}}
{{- end -}}
{{- printf "%s\n" $whole -}}
{{- end -}}
