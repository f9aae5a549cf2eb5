#!/bin/sh
# Compiles tests/api.c against our headers and against that of Khronos, links it with the static and the shared
# library, and runs it. Builds the CMake example too if cmake is installed.
#
# Usage: capi/test.sh KHRONOS_INCLUDE, the folder that holds spirv-tools/libspirv.h. PROFILE chooses the Cargo profile.
set -eu
khronos=$(cd "${1:?usage: capi/test.sh KHRONOS_INCLUDE}" && pwd)
cd "$(dirname "$0")/.."
profile=${PROFILE:-release}
cargo build --quiet --profile "$profile" --package spv-opt-capi --package spv-opt-cli
[ "$profile" != dev ] || profile=debug
built=$(cd "${CARGO_TARGET_DIR:-target}/$profile" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() {
    ${CC:-cc} -std=c99 -Wall -Wextra -Werror -Icapi/include -isystem "$khronos" capi/tests/api.c "$@" -o "$scratch/api"
    "$scratch/api"
}
check -DKHRONOS_HEADER "$built/libspv_opt_c.a" -lpthread -ldl -lm
check -DKHRONOS_HEADER -L"$built" -lspv_opt_c -Wl,-rpath,"$built"
check -L"$built" -lspv_opt_c -Wl,-rpath,"$built"
echo "the C tests pass"

if command -v cmake >/dev/null; then
    cmake -S capi/cmake-example -B "$scratch/build" -DSPV_OPT_BUILD_DIR="$built" >/dev/null
    cmake --build "$scratch/build" >/dev/null
    "$scratch/build/shrink" "$scratch/build/brighten.spv" "$scratch/shrunk.spv"
    "$built/spv-opt" --validate --target vulkan1.2 "$scratch/shrunk.spv"
    echo "the CMake example works"
else
    echo "cmake is not installed, so its example was not built"
fi
