# The linker of spv-opt in place of that of SPIRV-Tools.
include("${CMAKE_CURRENT_LIST_DIR}/../SPIRV-Tools-opt/SPIRV-Tools-optConfig.cmake")
set(SPIRV-Tools-link_INCLUDE_DIRS "${SPIRV-Tools_INCLUDE_DIRS}")
set(SPIRV-Tools-link_LIBRARIES SPIRV-Tools-link)
spv_opt_import_library(SPIRV-Tools-link SPIRV-Tools-link ${SPIRV-Tools_KIND} SPIRV-Tools-opt)
