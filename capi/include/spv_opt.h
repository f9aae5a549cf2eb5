/* Written by `cargo xtask header` from capi/src. */

#ifndef SPV_OPT_H
#define SPV_OPT_H

/* To use the declarations of Khronos instead of ours, include <spirv-tools/libspirv.h> first. */
#ifndef INCLUDE_SPIRV_TOOLS_LIBSPIRV_H_
#include "spv_opt_compatible.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds the passes of `--legalize`, which make a module right for the optimizer's environment: its version,
// capabilities, extensions and decorations.
void spv_opt_register_legalize(spv_optimizer_t *optimizer);

// Adds a pass that freezes the specialization constant with this id or name, like `"3"`, at a value, like `"0.5"`.
// The run fails if the module has no such constant or the value does not fit it. Returns false for a null argument.
bool spv_opt_register_specialize(spv_optimizer_t *optimizer, const char *constant, const char *value);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPV_OPT_H */
