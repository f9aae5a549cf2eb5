# The optimizer of spv-opt in place of that of SPIRV-Tools.
include("${CMAKE_CURRENT_LIST_DIR}/../SPIRV-Tools/SPIRV-ToolsConfig.cmake")
set(SPIRV-Tools-opt_INCLUDE_DIRS "${SPIRV-Tools_INCLUDE_DIRS}")
set(SPIRV-Tools-opt_LIBRARIES SPIRV-Tools-opt)
spv_opt_import_library(SPIRV-Tools-opt SPIRV-Tools-opt ${SPIRV-Tools_KIND} SPIRV-Tools)
