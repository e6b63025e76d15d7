# A gateway for the agent `coder`, whose pods are all those of the namespace `agents`.
image:
  repository: registry.example.com/egret

fleet:
  database: {secret: egret-database}
  keyFile: {secret: egret-key}

secrets: [model-keys]

policies:
  coder: |
    version: 1
    allow:
      - preset: anthropic
    credentials:
      ANTHROPIC_API_KEY:
        preset: anthropic
        source: file:/secrets/model-keys/anthropic
    limits: {max_tokens: 20M/day}

networkPolicy:
  agents:
    - {namespace: agents, podSelector: {}}
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
