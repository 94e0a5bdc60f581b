# What is too slow for each push: every step of scripts/release-tests, as a job of its own.
name: Nightly

on:
  schedule:
    - cron: '17 2 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      steps: ${{ steps.list.outputs.steps }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        shell: bash
        run: scripts/release-tests --list | jq -Rnr '"steps=\([inputs | split(":")[0]])"' >>"$GITHUB_OUTPUT"

  step:
    needs: list
    strategy:
      fail-fast: false
      matrix:
        step: ${{ fromJSON(needs.list.outputs.steps) }}
    uses: ./.github/workflows/in-debian.yml
    with:
      command: scripts/release-tests ${{ matrix.step }}
