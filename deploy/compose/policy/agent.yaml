# What the agent may reach. Whatever no rule allows is denied. An edit takes effect when it is saved.
version: 1
name: agent # Its files go to /export/agent, where compose.yaml mounts a volume.

allow:
  - preset: anthropic
  # - GET api.github.com/repos/acme/**

credentials:
  ANTHROPIC_API_KEY:
    preset: anthropic
    source: file:/run/secrets/anthropic_api_key
