#!/bin/sh
# Builds the npm package, and prints the path of its tarball.
#
# Usage: js/build.sh [PROFILE], a profile of Cargo. It needs npm, and Rust's target wasm32-unknown-unknown.
set -eu
profile=${1:-release}
cd "$(dirname "$0")"
cargo build --package spv-opt-js --lib --target wasm32-unknown-unknown --profile "$profile"
[ "$profile" != dev ] || profile=debug
rm -rf dist
cargo run --package spv-opt-js --features bindgen -- "../target/wasm32-unknown-unknown/$profile/spv_opt_js.wasm" dist
npm install --silent
npx tsc >&2
cp ../LICENSE-* dist
echo "$(dirname "$PWD")/target/$(npm pack --silent --pack-destination ../target)"
