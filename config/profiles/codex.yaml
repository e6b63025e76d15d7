# Codex. Whatever no rule allows is denied.
# After an edit, run `egret trust`. `egret allow RULE` adds a rule for you.
version: 1
command: [codex]

# `egret presets` lists more, such as github, npm and pypi.
allow:
  - preset: openai

# Codex gets a stand-in, and the real key stays in egret's vault.
credentials:
  CODEX_API_KEY: {preset: openai}

# Telemetry, updates and extras: denied and logged, but not listed after a run.
quiet:
  - ab.chatgpt.com
  - chatgpt.com/backend-api/codex/analytics-events/**
  - chatgpt.com/backend-api/plugins/**
  - chatgpt.com/backend-api/ps/**
  - github.com/openai/plugins.git/**
  - api.github.com/repos/openai/plugins
  - api.github.com/repos/openai/codex/releases/latest
  - raw.githubusercontent.com/openai/codex/main/announcement_tip.toml

# The agent can write this folder and sees little else.
sandbox:
  hide: [.env, .env.local, .env.*.local]
  # Read-only, where they exist. A file that seems to hold a key is left out.
  dotfiles:
    - ~/.codex/AGENTS.md
    - ~/.codex/AGENTS.override.md
    - ~/.codex/config.toml
    - ~/.codex/prompts
    - ~/.codex/rules
    - ~/.agents/skills
  # Logs in with the stand-in, and trusts this folder, which Codex could not
  # note in a read-only config.toml. Turns off Codex's own sandbox, which cannot
  # start inside this one: Codex then runs commands without asking. Turns off
  # its web search, which the policy refuses unless `provider_tools` names it.
  wrappers:
    codex: |
      printenv CODEX_API_KEY | codex login --with-api-key >/dev/null 2>&1
      folder=$(pwd -P | sed 's/[\\"]/\\&/g')
      exec codex -c "projects={\"$folder\"={trust_level='trusted'}}" -c web_search=disabled \
        -c sandbox_mode=danger-full-access -c features.api_key_model_discovery=false "$@"
