# The commands of spv-opt in place of those of SPIRV-Tools.
get_filename_component(SPIRV-Tools_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
foreach(tool spirv-as spirv-dis spirv-link spirv-opt spirv-val)
  if(NOT TARGET ${tool})
    add_executable(${tool} IMPORTED)
    set_target_properties(${tool} PROPERTIES IMPORTED_LOCATION "${SPIRV-Tools_PREFIX}/bin/${tool}@COMMAND_SUFFIX@")
  endif()
endforeach()
