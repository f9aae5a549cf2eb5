#!/bin/sh
# Tests the package that `cargo spirv-tools` has built: its symbols and constants against those of Khronos, a C++
# program under valgrind by CMake and by pkg-config, and glslc.
#
# Usage: spirv-tools/test.sh KHRONOS, the prefix where SPIRV-Tools 2026.4 and shaderc are installed.
set -eu
khronos=$(cd "${1:?usage: spirv-tools/test.sh KHRONOS}" && pwd)
cd "$(dirname "$0")/.."
package=$(cd "${CARGO_TARGET_DIR:-target}/spirv-tools" && pwd)
tests=spirv-tools/tests
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A token can be made from a pass only with the internal headers.
public_symbols() {
    nm --dynamic --demangle --defined-only "$1/lib/libSPIRV-Tools.so" "$1/lib/libSPIRV-Tools-opt.so" \
        "$1/lib/libSPIRV-Tools-link.so" |
        sed -n 's/^[0-9a-f]* T //p' | grep -E '^spv[A-Z]\w*$|^spvtools::(Context::|SpirvTools::|Optimizer::|Create|Link\()' |
        grep -v 'opt::Pass,\|COptimizer' | sort -u
}
public_symbols "$khronos" >"$scratch/theirs"
public_symbols "$package" | diff "$scratch/theirs" -
{
    echo '#include <spirv-tools/libspirv.h>'
    echo '#include <stdio.h>'
    echo 'int main(void) {'
    ${CC:-cc} -E -P "$khronos/include/spirv-tools/libspirv.h" | grep -owE 'SPV_\w+|spv_validator_limit_\w+' |
        grep -v '_type$' | sort -u | sed 's/.*/printf("& %d\\n", &);/'
    echo '}'
} >"$scratch/constants.c"
${CC:-cc} -I"$khronos/include" "$scratch/constants.c" -o "$scratch/constants"
"$scratch/constants" >"$scratch/theirs"
${CC:-cc} -I"$package/include" "$scratch/constants.c" -o "$scratch/constants"
"$scratch/constants" | diff "$scratch/theirs" -
echo "the symbols and constants are those of SPIRV-Tools"

run() {
    valgrind --quiet --error-exitcode=1 --leak-check=full "$@"
}
for static in OFF ON; do
    cmake -S $tests -B "$scratch/$static" -DCMAKE_PREFIX_PATH="$package" -DSPIRV_TOOLS_BUILD_STATIC=$static >/dev/null
    cmake --build "$scratch/$static" >/dev/null
    run "$scratch/$static/interface"
done
flags=$(PKG_CONFIG_PATH="$package/lib/pkgconfig" pkg-config --cflags --libs SPIRV-Tools)
# shellcheck disable=SC2086 # the flags are several words
${CXX:-c++} -std=c++17 -I"$khronos/include" $tests/interface.cpp $flags -Wl,-rpath,"$package/lib" -o "$scratch/interface"
run "$scratch/interface"
echo "the C++ tests pass"

shaders="$scratch/my shaders"
cp -r $tests/shaders "$shaders"
cp examples/blur.spvasm "$shaders"
cmake -S "$shaders" -B "$scratch/built" -DCMAKE_PREFIX_PATH="$package" >/dev/null
for level in -O --strip-debug; do
    echo $level >"$shaders/flags"
    cmake --build "$scratch/built" >/dev/null
    "$package/bin/spv-opt" $level examples/blur.spvasm -o - | cmp - "$scratch/built/small ones/blur.spv"
done
echo "a shader is built again when its flags change"

# This glslc finds its libraries beside itself, and a preloaded library of the same name comes before those.
ours="$package/lib/libSPIRV-Tools.so $package/lib/libSPIRV-Tools-opt.so"
for source in "$tests"/tint.*; do
    for level in -O0 -O -Os "-O -g" "-Os -g"; do
        # shellcheck disable=SC2086 # a level may be two words
        LD_PRELOAD=$ours "$khronos/bin/glslc" -fshader-stage=frag $level "$source" -o "$scratch/shader.spv"
        "$khronos/bin/spirv-val" --target-env vulkan1.0 "$scratch/shader.spv"
    done
done
LD_PRELOAD=$ours "$khronos/bin/glslc" -O -S $tests/tint.frag -o "$scratch/shader.spvasm"
LD_PRELOAD=$ours "$khronos/bin/glslc" -c "$scratch/shader.spvasm" -o "$scratch/shader.spv"
"$khronos/bin/spirv-val" --target-env vulkan1.0 "$scratch/shader.spv"
loaded=$(LD_PRELOAD=$ours LD_TRACE_LOADED_OBJECTS=1 "$khronos/bin/glslc" | grep -c libSPIRV-Tools)
[ "$loaded" = 2 ]
echo "glslc works on our libraries"
