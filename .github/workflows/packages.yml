# Builds the packages for a tag, and keeps them as the run's artifacts. It publishes nothing.
name: Packages

on:
  push:
    tags: ['**']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  deb:
    strategy:
      fail-fast: false
      matrix:
        system: [debian:bookworm, debian:trixie, ubuntu:noble]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container:
      image: ${{ matrix.system }}
      options: --init
    env:
      DEBIAN_FRONTEND: noninteractive
      PG_SUPPORTED_VERSIONS: pgdg
    steps:
      - uses: actions/checkout@v4
        with:
          path: snowflake
      - name: Add PostgreSQL's own apt repository
        run: |
          apt-get update
          apt-get install -y autopkgtest ca-certificates gnupg postgresql-common
          /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
      - name: Build for each supported version
        working-directory: snowflake
        run: |
          apt-get build-dep -y .
          pg_buildext updatecontrol
          dpkg-buildpackage -b -us -uc
      - name: Install and test the packages
        run: autopkgtest ./*.deb ./snowflake/ -- null
      - id: system
        run: . /etc/os-release && echo "name=$VERSION_CODENAME-$(dpkg --print-architecture)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: deb-${{ steps.system.outputs.name }}
          path: '*.deb'
          if-no-files-found: error

  sources-and-clients:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y postgresql-server-dev-all python3-build python3-venv
      - run: mkdir dist && make dist && cp snowflake-*.zip src/portable/snowflake.sql dist
      - run: /usr/bin/python3 -m build --outdir dist clients/python
      - run: npm install && npm pack --pack-destination ../../dist
        working-directory: clients/node
      - uses: actions/upload-artifact@v4
        with:
          name: sources-and-clients
          path: dist
          if-no-files-found: error

  images:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: docker build --target server . && docker build --target extension .
