# An agent behind the chart's gateway. `connect-agent` makes the Secret and the ConfigMap egret-coder.
apiVersion: batch/v1
kind: Job
metadata:
  name: coder
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {egret/agent: "true"} # What the chart's NetworkPolicy selects by default.
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The cluster's DNS is closed to it. This makes a look-up fail at once, and not after a wait.
      dnsPolicy: None
      dnsConfig: {nameservers: [127.0.0.1]}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: node:22
          command: [sh, -c, 'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" -H "anthropic-version: 2023-06-01" https://api.anthropic.com/v1/models']
          envFrom:
            - secretRef: {name: egret-coder}
          volumeMounts:
            - {name: egret, mountPath: /run/egret, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: egret
          configMap: {name: egret-coder}
