# A project that knows only the names of SPIRV-Tools. CMAKE_PREFIX_PATH makes it find spv-opt.
cmake_minimum_required(VERSION 3.18)
project(interface CXX)

find_package(SPIRV-Tools-opt REQUIRED)
find_package(SPIRV-Tools-link REQUIRED)
find_package(SPIRV-Tools-tools REQUIRED)
find_package(Threads REQUIRED)

add_executable(interface interface.cpp)
target_compile_features(interface PRIVATE cxx_std_17)
if(NOT MSVC)
  target_compile_options(interface PRIVATE -Wall -Wextra -Werror)
endif()
target_link_libraries(interface PRIVATE SPIRV-Tools-link SPIRV-Tools-opt Threads::Threads)

add_custom_target(version ALL COMMAND spirv-opt --version)
