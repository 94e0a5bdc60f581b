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
          fetch-depth: 0  # the tests build earlier releases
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
        steps:
          - regress core tap
          - lint mutants
          - torture
          - pg19
          - packages demo bench
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the tests build earlier releases
      - run: git config --global --add safe.directory '*'
      - run: .ci/run ${{ matrix.steps }}
