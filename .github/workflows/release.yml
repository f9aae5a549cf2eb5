# Builds what a release would hold, and attaches it to the run.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo install --locked --path cli --root target/command
      - run: pipx run maturin build --locked --release --out target/wheels
      - run: cargo spirv-tools
      - run: tar -czf target/spirv-tools.tgz -C target spirv-tools
      - if: runner.os == 'Linux'
        run: |
          rustup target add wasm32-unknown-unknown
          js/build.sh
      - uses: actions/upload-artifact@v4
        with:
          name: spv-opt-${{ runner.os }}
          path: |
            target/command/bin
            target/wheels
            target/*.tgz
