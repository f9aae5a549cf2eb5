#!/bin/sh
# Runs the C tests under valgrind: with our headers and that of Khronos, with the static and the shared library, and
# beside glslang. Builds the CMake example too.
#
# Usage: capi/test.sh KHRONOS, the prefix where SPIRV-Tools and glslang are installed. PROFILE chooses the Cargo profile.
set -eu
khronos=$(cd "${1:?usage: capi/test.sh KHRONOS}" && pwd)
cd "$(dirname "$0")/.."
profile=${PROFILE:-release}
cargo build --quiet --profile "$profile" --package spv-opt-capi --package spv-opt-cli --package spv-opt-pack-capi
[ "$profile" != dev ] || profile=debug
built=$(cd "${CARGO_TARGET_DIR:-target}/$profile" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
static=$built/libspv_opt_c.a
shared=$built/libspv_opt_c.so

compile() {
    ${CC:-cc} -std=c99 -Wall -Wextra -Werror -o "$scratch/test" "$@" -Wl,-rpath,"$khronos/lib" -lpthread -ldl -lm
}
run() {
    valgrind --quiet --error-exitcode=1 --leak-check=full --suppressions=capi/tests/loader.supp "$scratch/test" "$@"
}

for library in "$static" "$shared"; do
    compile -isystem "$khronos/include" -idirafter capi/include -DKHRONOS_HEADER capi/tests/api.c "$library"
    run
done
compile -Icapi/include capi/tests/api.c "$shared"
run
for library in "$built/libspv_pack.a" "$shared"; do
    compile -Icapi/include capi/tests/pack.c "$library"
    run pack/tests/version-1.spvpack
done
echo "the C tests pass"

set -- -Icapi/include -isystem "$khronos/include" capi/tests/beside.c
compile "$@" -DCOMPILER_ONLY -shared -fPIC -L"$khronos/lib" -lglslang -lglslang-default-resource-limits
mv "$scratch/test" "$scratch/compiler.so"
for library in "$static" "$shared"; do
    compile "$@" "$library" -L"$khronos/lib" -lglslang -lglslang-default-resource-limits
    run
done
compile "$@" -DHOST_ONLY "$shared"
run "$scratch/compiler.so"
echo "the library works beside SPIRV-Tools"

cmake -S capi/cmake-example -B "$scratch/build" -DSPV_OPT_BUILD_DIR="$built" >/dev/null
cmake --build "$scratch/build" >/dev/null
"$scratch/build/shrink" "$scratch/build/brighten.spv" "$scratch/shrunk.spv"
"$built/spv-opt" --validate --target vulkan1.2 "$scratch/shrunk.spv"
echo "the CMake example works"
