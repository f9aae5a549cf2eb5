cmake_minimum_required(VERSION 3.21)
project(shaders NONE)

find_package(spv-opt REQUIRED)
spv_opt_add_shader("small ones/blur.spv" blur.spvasm -Oconfig=flags --deny-warnings)
add_custom_target(shaders ALL DEPENDS "small ones/blur.spv")
