name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/in-debian.yml
    with:
      command: .ci/run

  versions:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        major: [14, 15, 16, 17, 18]
    env:
      WERROR: 1
      SNOWFLAKE_STRICT: 1
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the tests build earlier releases
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/test --pg ${{ matrix.major }} regress tap
