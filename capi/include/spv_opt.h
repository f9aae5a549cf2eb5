/* The C library of spv-opt: the interface of SPIRV-Tools, and what only spv-opt has.

   To use the declarations of Khronos for the former, include their <spirv-tools/libspirv.h> first. */

#ifndef SPV_OPT_H
#define SPV_OPT_H

#include "spirv-tools/libspirv.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Passes. A function returns false for a null argument. ---- */

/* Adds the passes of --legalize, which make a module right for the optimizer's environment: its version, capabilities,
   extensions and decorations. */
void spv_opt_register_legalize(spv_optimizer_t *optimizer);

/* Adds a pass that freezes the specialization constant with this id or name, like "3", at a value, like "0.5". The run
   fails if the module has no such constant or the value does not fit it. */
bool spv_opt_register_specialize(spv_optimizer_t *optimizer, const char *constant, const char *value);

/* Adds a pass that gives the specialization constants with this id another default, in words as in OpSpecConstant. */
bool spv_opt_register_spec_default(spv_optimizer_t *optimizer, uint32_t id, const uint32_t *words, size_t word_count);

/* Adds a pass that calls `insert` with `locations` for each location that the shader may read, and with `built_ins` for
   PointSize, ClipDistance and CullDistance if it may read them. */
bool spv_opt_register_find_live_inputs(spv_optimizer_t *optimizer, void (*insert)(void *set, uint32_t value),
                                       void *locations, void *built_ins);

/* Adds a pass that removes the stores to outputs which are in neither set of the next stage when it runs. */
bool spv_opt_register_dead_output_stores(spv_optimizer_t *optimizer, bool (*contains)(void *set, uint32_t value),
                                         void *locations, void *built_ins);

/* Shows the name of each pass in order. The names live as long as the library. */
void spv_opt_list_passes(const spv_optimizer_t *optimizer, void (*visit)(void *user_data, const char *name),
                         void *user_data);

/* ---- Specializing at run time ---- */

/* A module that is optimized as far as it can be while its specialization constants are open. */
typedef struct spv_opt_prepared_t spv_opt_prepared_t;

/* These have the layout of VkSpecializationMapEntry and VkSpecializationInfo, so a pointer to those may be cast. */
typedef struct spv_opt_specialization_entry_t {
  uint32_t constantID;
  uint32_t offset;
  size_t size;
} spv_opt_specialization_entry_t;

typedef struct spv_opt_specialization_info_t {
  uint32_t mapEntryCount;
  const spv_opt_specialization_entry_t *pMapEntries;
  size_t dataSize;
  const void *pData;
} spv_opt_specialization_info_t;

/* Runs the optimizer's passes and then -O. It fails as spvOptimizerRun does. The result outlives the optimizer. */
spv_result_t spv_opt_prepare(const spv_optimizer_t *optimizer, const uint32_t *words, size_t word_count,
                             spv_opt_prepared_t **prepared, spv_const_optimizer_options options);

/* Gives the module for these values, without the code that they turn off. Any number of threads may call it at once.

   As in Vulkan, `info` may be null, a constant without an entry keeps its default, and an id that the module lacks is
   ignored. The result is SPV_ERROR_INVALID_VALUE if an entry has the wrong size, lies outside the data, or would make
   the module invalid. */
spv_result_t spv_opt_specialize(const spv_opt_prepared_t *prepared, const spv_opt_specialization_info_t *info,
                                spv_binary *output, spv_diagnostic *diagnostic);

void spv_opt_prepared_destroy(spv_opt_prepared_t *prepared);

/* ---- Explaining and verifying. Both fail as spvOptimizerRun does. ---- */

/* Gives what a module requires in the optimizer's environment, as the JSON of --explain, where it is called `name`.
   The passes are not run. */
spv_result_t spv_opt_explain(const spv_optimizer_t *optimizer, const uint32_t *words, size_t word_count,
                             const char *name, spv_text *json, spv_const_optimizer_options options);

/* As spvOptimizerRun, but it runs the input and the output in an interpreter, and fails if they differ. If they could
   not be compared, `is_verified` receives false and the consumer a warning that says why. */
spv_result_t spv_opt_run_verified(const spv_optimizer_t *optimizer, const uint32_t *words, size_t word_count,
                                  spv_binary *output, spv_const_optimizer_options options, bool *is_verified);

/* ---- Whole programs. Those that take an optimizer fail as spvOptimizerRun does. ---- */

/* One of several modules. Messages call it by its name, or by its number from 1 if that is null. */
typedef struct spv_opt_module_t {
  const char *name;
  const uint32_t *words;
  size_t word_count;
} spv_opt_module_t;

/* The options of --link. */
enum {
  SPV_OPT_LINK_CREATE_LIBRARY = 1,
  SPV_OPT_LINK_ALLOW_PARTIAL_LINKAGE = 2,
  SPV_OPT_LINK_ALLOW_POINTER_MISMATCH = 4,
  SPV_OPT_LINK_USE_HIGHEST_VERSION = 8
};

/* Links modules, and runs the optimizer's passes on the result. An unknown flag gives SPV_ERROR_INVALID_VALUE. */
spv_result_t spv_opt_link(const spv_optimizer_t *optimizer, const spv_opt_module_t *modules, size_t count,
                          uint32_t flags, spv_binary *output, spv_const_optimizer_options options);

/* Links as spvtools::Link does: without passes, and without the rules of the environment but for its version. */
spv_result_t spv_opt_link_in_context(spv_const_context context, const spv_opt_module_t *modules, size_t count,
                                     uint32_t flags, spv_binary *output, spv_diagnostic *diagnostic);

/* As --pipeline --validate: checks the stages of a graphics pipeline, in any order, and that they match. */
spv_result_t spv_opt_validate_stages(const spv_optimizer_t *optimizer, const spv_opt_module_t *modules, size_t count,
                                     spv_const_optimizer_options options);

/* As --pipeline. `outputs` has room for `count` binaries, which are all null after a failure. */
spv_result_t spv_opt_run_stages(const spv_optimizer_t *optimizer, const spv_opt_module_t *modules, size_t count,
                                spv_binary *outputs, spv_const_optimizer_options options);

/* As --profile: sets the environment to that of a device, and holds every output to it. `files` are texts in the Vulkan
   Profiles format. The first has the profile, and the others those that it builds on. `name` may be null if the first
   has only one. Returns false if the profile cannot be read, and tells the consumer the place. */
bool spv_opt_set_profile(spv_optimizer_t *optimizer, const char *const *files, size_t count, const char *name);

/* Checks a module against the optimizer's environment and profile, and tells the consumer of every finding. */
spv_result_t spv_opt_validate(const spv_optimizer_t *optimizer, const uint32_t *words, size_t word_count,
                              spv_const_optimizer_options options);

/* ---- Settings that SPIRV-Tools has only in C++ ---- */

typedef void (*spv_opt_consumer)(void *user_data, spv_message_level_t level, const char *source,
                                 const spv_position_t *position, const char *message);

/* Set a consumer with data of its own. Unless it is null, `release` gets the data once it is no longer needed. A
   context uses its consumer in the calls that have no diagnostic. */
void spv_opt_set_consumer(spv_optimizer_t *optimizer, spv_opt_consumer consumer, void *user_data,
                          void (*release)(void *user_data));
void spv_opt_set_context_consumer(spv_context context, spv_opt_consumer consumer, void *user_data,
                                  void (*release)(void *user_data));

/* Returns false if the environment is unknown. */
bool spv_opt_set_environment(spv_optimizer_t *optimizer, spv_target_env env);

/* As --validate-after-all. It holds even if the options turn the validator off. */
void spv_opt_set_validate_after_all(spv_optimizer_t *optimizer, bool is_on);

typedef void (*spv_opt_writer)(void *user_data, const char *text, size_t length);

/* Have a run write the module before each pass and after the last, or the time of each pass. Null turns that off. */
void spv_opt_set_print_all(spv_optimizer_t *optimizer, spv_opt_writer writer, void *user_data);
void spv_opt_set_time_report(spv_optimizer_t *optimizer, spv_opt_writer writer, void *user_data);

#ifdef __cplusplus
}
#endif

#endif
