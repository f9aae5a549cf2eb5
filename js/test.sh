#!/bin/sh
# Builds the npm package without optimization, lints it, installs it in an empty folder, and tests it in Node and in the
# `chromium` on the PATH.
set -eu
cd "$(dirname "$0")"
tarball=$(./build.sh dev)
npx biome ci
cargo clippy --package spv-opt-js --lib --target wasm32-unknown-unknown -- -D warnings
cargo build --package spv-opt-cli

PROJECT=$(mktemp -d)
trap 'rm -rf "$PROJECT"' EXIT
npm install --silent --prefix "$PROJECT" "$tarball"
PROJECT=$PROJECT CHROMIUM=$(command -v chromium) node --test tests/hosts.test.js
