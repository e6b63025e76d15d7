# A job whose agent is one of a fleet. Save this under .github/workflows/, and policy.yaml as
# .github/egret.yaml. docs/kubernetes.md lists the variables and secrets that it needs.
name: Agent

# Not on pull requests: whoever writes the policy decides where the real keys go.
on: workflow_dispatch

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-24.04
    timeout-minutes: 40 # Longer than the policy's max_duration, so that egret seals its log.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # The agent could read the token in .git.

      - name: Install egret
        env:
          URL: ${{ vars.EGRET_DEB_URL }}
          SHA256: ${{ vars.EGRET_DEB_SHA256 }}
        run: |
          curl -fsSL -o "$RUNNER_TEMP/egret.deb" "$URL"
          sha256sum --check <<<"$SHA256  $RUNNER_TEMP/egret.deb"
          sudo apt-get update
          sudo apt-get install -y "$RUNNER_TEMP/egret.deb" libpq5

      - name: Put the policy and the key file outside the workspace
        env:
          FLEET_KEY: ${{ secrets.EGRET_FLEET_KEY }}
        run: |
          umask 077
          mkdir "$RUNNER_TEMP/egret"
          cp .github/egret.yaml "$RUNNER_TEMP/egret/"
          printenv FLEET_KEY >"$RUNNER_TEMP/egret/fleet.key"

      - name: Run the agent
        env:
          DATABASE_URL: ${{ secrets.EGRET_DATABASE_URL }}
          REAL_ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        # With exec, egret itself gets the signal of a cancelled job.
        run: exec egret run -c "$RUNNER_TEMP/egret/egret.yaml" -- ./ci/agent.sh

      # The runner's disk goes with the job. This fails if records would go with it.
      - name: Ship what is left of the log
        if: always()
        env:
          DATABASE_URL: ${{ secrets.EGRET_DATABASE_URL }}
        run: egret fleet ship -c "$RUNNER_TEMP/egret/egret.yaml"
