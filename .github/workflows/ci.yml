name: CI

on: [push, pull_request]

permissions:
  contents: read

env:
  WERROR: 1

jobs:
  versions:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        major: [14, 15, 16, 17, 18]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the tests build 1.0
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/test --pg ${{ matrix.major }} regress tap

  # In Debian 12, whose versions of the formatter and the linters the code is checked with.
  checks:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --init
    strategy:
      fail-fast: false
      matrix:
        script:
          - test
          - lint
          - torture
          - torture --leases
          - torture --etcd
          - mutants
          - test-packages
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the tests build 1.0
      - run: git config --global --add safe.directory '*'
      - run: scripts/${{ matrix.script }}
