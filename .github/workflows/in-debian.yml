# Runs one command in Debian 12, whose versions of the formatter and the linters the code is checked with.
name: In Debian

on:
  workflow_call:
    inputs:
      command:
        type: string
        required: true

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --init
    env:
      SNOWFLAKE_STRICT: 1
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the tests build earlier releases
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: ${{ inputs.command }}
