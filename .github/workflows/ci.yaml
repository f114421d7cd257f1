# The steps of .ci/run that need nothing but this repository. CONTRIBUTING.md names the others.
name: CI

on:
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  own-steps:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: node:20-bookworm
      # Tests make namespaces of their own, and some wait for an orphan to be reaped. buildah needs a real file system.
      options: --privileged --init --volume /var/lib/containers
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      # The checkout belongs to the runner's user, and the steps run as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run own
