# For projects that build SPIRV-Tools with add_subdirectory, as shaderc and DXC do. It builds nothing: it offers the
# static libraries of this package, and the project's name gives spirv-tools_SOURCE_DIR.
cmake_minimum_required(VERSION 3.21)
project(spirv-tools NONE)

set(SPIRV_TOOLS_BUILD_STATIC ON)
include(lib/cmake/SPIRV-Tools-link/SPIRV-Tools-linkConfig.cmake)
include(lib/cmake/SPIRV-Tools-tools/SPIRV-Tools-toolsConfig.cmake)
get_directory_property(targets IMPORTED_TARGETS)
set_target_properties(${targets} PROPERTIES IMPORTED_GLOBAL TRUE)
