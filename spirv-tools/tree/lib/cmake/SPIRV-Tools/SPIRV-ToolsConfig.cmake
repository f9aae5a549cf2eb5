# spv-opt in place of SPIRV-Tools. On Windows, or with SPIRV_TOOLS_BUILD_STATIC set, SPIRV-Tools and SPIRV-Tools-opt
# are the static libraries. SPIRV-Tools-static and SPIRV-Tools-shared are always what they say.
get_filename_component(SPIRV-Tools_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(SPIRV-Tools_INCLUDE_DIRS "${SPIRV-Tools_PREFIX}/include")
set(SPIRV-Tools_LIBRARIES SPIRV-Tools)
if(SPIRV_TOOLS_BUILD_STATIC OR WIN32)
  set(SPIRV-Tools_KIND STATIC)
else()
  set(SPIRV-Tools_KIND SHARED)
endif()

# The arguments after `kind` are the targets that it depends on.
function(spv_opt_import_library target file kind)
  if(TARGET ${target})
    return()
  endif()
  add_library(${target} ${kind} IMPORTED)
  set(name "${CMAKE_${kind}_LIBRARY_PREFIX}${file}${CMAKE_${kind}_LIBRARY_SUFFIX}")
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${SPIRV-Tools_PREFIX}/lib/${name}"
    INTERFACE_INCLUDE_DIRECTORIES "${SPIRV-Tools_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "${ARGN}")
  if(kind STREQUAL "STATIC")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES @SYSTEM_LIBRARIES@)
  elseif(WIN32)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${SPIRV-Tools_PREFIX}/bin/${name}"
      IMPORTED_IMPLIB "${SPIRV-Tools_PREFIX}/lib/${CMAKE_IMPORT_LIBRARY_PREFIX}${file}${CMAKE_IMPORT_LIBRARY_SUFFIX}")
  endif()
endfunction()

spv_opt_import_library(SPIRV-Tools SPIRV-Tools ${SPIRV-Tools_KIND})
spv_opt_import_library(SPIRV-Tools-static SPIRV-Tools STATIC)
spv_opt_import_library(SPIRV-Tools-shared SPIRV-Tools-shared SHARED)
