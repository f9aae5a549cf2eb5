# The command spv-opt, and a function that runs it as a step of a build.
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "The package spv-opt needs CMake 3.21 or later")
endif()
if(NOT TARGET spv-opt)
  get_filename_component(spv-opt_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(spv-opt IMPORTED)
  set_target_properties(spv-opt PROPERTIES IMPORTED_LOCATION "${spv-opt_PREFIX}/bin/spv-opt@COMMAND_SUFFIX@")
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# spv_opt_add_shader(OUTPUT INPUT [FLAG...]). A relative output lies in the build folder, and any other relative path in
# the source folder.
function(spv_opt_add_shader output input)
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  cmake_path(ABSOLUTE_PATH input)
  cmake_path(GET output PARENT_PATH folder)
  # An output that is the same keeps its time. Only Ninja remembers that the rule has run.
  set(touch "")
  if(NOT CMAKE_GENERATOR MATCHES "Ninja")
    set(touch COMMAND "${CMAKE_COMMAND}" -E touch "${output}")
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND spv-opt ${ARGN} "${input}" -o "${output}" --depfile "${output}.d"
    ${touch}
    DEPENDS spv-opt "${input}"
    DEPFILE "${output}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    VERBATIM)
endfunction()

cmake_policy(POP)
