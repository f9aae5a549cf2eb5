# Uses spv-opt in both ways: as a rule that optimizes a shader during the build, and as a library.
#
#   cargo build --release -p spv-opt-cli -p spv-opt-capi
#   cmake -S capi/cmake-example -B build && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(shrink C)

set(SPV_OPT_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE PATH "A checkout of spv-opt")
set(SPV_OPT_BUILD_DIR "${SPV_OPT_SOURCE_DIR}/target/release" CACHE PATH "Where Cargo put the command and the libraries")

# The command
find_program(SPV_OPT spv-opt HINTS "${SPV_OPT_BUILD_DIR}" REQUIRED)
set(shader "${SPV_OPT_SOURCE_DIR}/examples/brighten.spvasm")
add_custom_command(
  OUTPUT brighten.spv
  COMMAND "${SPV_OPT}" --target vulkan1.1 --legalize -O "${shader}" -o brighten.spv
  DEPENDS "${shader}" "${SPV_OPT}"
  VERBATIM)
add_custom_target(shaders ALL DEPENDS brighten.spv)

# The static library
find_package(Threads REQUIRED)
add_library(spv_opt STATIC IMPORTED)
set_target_properties(spv_opt PROPERTIES
  IMPORTED_LOCATION "${SPV_OPT_BUILD_DIR}/${CMAKE_STATIC_LIBRARY_PREFIX}spv_opt_c${CMAKE_STATIC_LIBRARY_SUFFIX}"
  INTERFACE_INCLUDE_DIRECTORIES "${SPV_OPT_SOURCE_DIR}/capi/include"
  INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};$<$<BOOL:${UNIX}>:m>")

add_executable(shrink shrink.c)
target_link_libraries(shrink PRIVATE spv_opt)
