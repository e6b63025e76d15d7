# The policy of github-actions.yaml. All jobs with this name have one budget and one kill switch.
version: 1
name: ci

fleet:
  postgres: env:DATABASE_URL
  key_file: fleet.key

allow:
  - preset: anthropic

credentials:
  ANTHROPIC_API_KEY:
    preset: anthropic
    source: env:REAL_ANTHROPIC_API_KEY

limits: {max_duration: 30m, max_tokens: 5M/day}
