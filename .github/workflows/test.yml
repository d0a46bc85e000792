name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      # Ubuntu forbids unprivileged user namespaces, and the tests cover the full sandbox.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: tests/run

  # Most tests need Linux. These jobs run what does not: clippy, the watcher's tests, and the
  # official client on the real program.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: macos-15, sandbox: required }
          - { runner: windows-2025, sandbox: "off" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      # The Windows runner has no NASM.
      AWS_LC_SYS_PREBUILT_NASM: 1
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy --no-self-update
      - run: rustup default 1.95.0
      - run: npm ci --ignore-scripts --prefix desktop && npm run build --prefix desktop
      - run: cargo clippy --locked --package workgate --package workgate-desktop -- --deny warnings
      - run: "cargo test --locked --package workgate-workspace --lib tree::"
      - run: cargo build --locked --package workgate
      - run: npm ci --ignore-scripts --prefix tests/node
      - name: Mend a file with the official client
        run: |
          cd "$(mktemp -d)"
          printf 'def add(a, b):\n    return a - b\n\nassert add(1, 2) == 3\n' > sum.py
          node "$GITHUB_WORKSPACE/tests/node/main-job.js" legacy \
            "$GITHUB_WORKSPACE/target/debug/workgate"
        env:
          WORKGATE_SANDBOX: ${{ matrix.sandbox }}
