/* Written by `cargo xtask header` from capi/src. */

#ifndef SPV_OPT_COMPATIBLE_H
#define SPV_OPT_COMPATIBLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The result codes of SPIRV-Tools that this library returns.
typedef enum spv_result_t {
  // All went well.
  SPV_SUCCESS = 0,
  // The optimizer gave no module, or the library has a bug.
  SPV_ERROR_INTERNAL = -1,
  // A pointer that is needed is null.
  SPV_ERROR_INVALID_POINTER = -3,
  // The words are not a module.
  SPV_ERROR_INVALID_BINARY = -4,
  // The diagnostic is null.
  SPV_ERROR_INVALID_DIAGNOSTIC = -8,
  // The module breaks a rule.
  SPV_ERROR_INVALID_DATA = -14,
} spv_result_t;

// How grave a message is.
typedef enum spv_message_level_t {
  // Not used.
  SPV_MSG_FATAL,
  // A bug in the library.
  SPV_MSG_INTERNAL_ERROR,
  // A fault in the module or a flag.
  SPV_MSG_ERROR,
  // Something that did not stop the run.
  SPV_MSG_WARNING,
  // A change that `--verbose` explains.
  SPV_MSG_INFO,
  // Not used.
  SPV_MSG_DEBUG,
} spv_message_level_t;

// The environment that modules are validated against.
typedef struct spv_context_t spv_context_t;

// The settings of one run of the optimizer.
typedef struct spv_optimizer_options_t spv_optimizer_options_t;

// A sequence of passes. Several threads may run it at once.
typedef struct spv_optimizer_t spv_optimizer_t;

// The settings of the validator.
typedef struct spv_validator_options_t spv_validator_options_t;

// One of the `SPV_ENV_` constants.
typedef int spv_target_env;

// A module that the library made.
typedef struct spv_binary_t {
  // Its words.
  uint32_t *code;
  // How many there are.
  size_t wordCount;
} spv_binary_t;

// A handle, to be freed with `spvBinaryDestroy`.
typedef struct spv_binary_t *spv_binary;

// A place in a binary.
typedef struct spv_position_t {
  // Zero.
  size_t line;
  // Zero.
  size_t column;
  // The word at which decoding stopped. Otherwise zero, and the message names the instruction.
  size_t index;
} spv_position_t;

// A message with its place.
typedef struct spv_diagnostic_t {
  // The place.
  struct spv_position_t position;
  // The message.
  char *error;
  // Whether the place is in text. False in all that the library makes.
  bool isTextSource;
} spv_diagnostic_t;

// A handle, to be freed with `spvDiagnosticDestroy`.
typedef struct spv_diagnostic_t *spv_diagnostic;

// One of the `spv_validator_limit_max_` constants.
typedef int spv_validator_limit;

// A module that the caller owns.
typedef struct spv_const_binary_t {
  // Its words, in either byte order.
  const uint32_t *code;
  // How many there are.
  size_t wordCount;
} spv_const_binary_t;

// Receives messages. Its arguments live only during the call, and it must not unwind.
typedef void (*spv_message_consumer)(enum spv_message_level_t level,
                                     const char *source,
                                     const struct spv_position_t *position,
                                     const char *message);

// A handle.
typedef struct spv_context_t *spv_context;

// A handle.
typedef const struct spv_context_t *spv_const_context;

// A handle.
typedef struct spv_validator_options_t *spv_validator_options;

// A handle.
typedef const struct spv_validator_options_t *spv_const_validator_options;

// A handle.
typedef struct spv_optimizer_options_t *spv_optimizer_options;

#define SPV_ENV_UNIVERSAL_1_0 0

#define SPV_ENV_VULKAN_1_0 1

#define SPV_ENV_UNIVERSAL_1_1 2

#define SPV_ENV_OPENCL_2_1 3

#define SPV_ENV_OPENCL_2_2 4

#define SPV_ENV_OPENGL_4_0 5

#define SPV_ENV_OPENGL_4_1 6

#define SPV_ENV_OPENGL_4_2 7

#define SPV_ENV_OPENGL_4_3 8

#define SPV_ENV_OPENGL_4_5 9

#define SPV_ENV_UNIVERSAL_1_2 10

#define SPV_ENV_OPENCL_1_2 11

#define SPV_ENV_OPENCL_EMBEDDED_1_2 12

#define SPV_ENV_OPENCL_2_0 13

#define SPV_ENV_OPENCL_EMBEDDED_2_0 14

#define SPV_ENV_OPENCL_EMBEDDED_2_1 15

#define SPV_ENV_OPENCL_EMBEDDED_2_2 16

#define SPV_ENV_UNIVERSAL_1_3 17

#define SPV_ENV_VULKAN_1_1 18

#define SPV_ENV_UNIVERSAL_1_4 20

#define SPV_ENV_VULKAN_1_1_SPIRV_1_4 21

#define SPV_ENV_UNIVERSAL_1_5 22

#define SPV_ENV_VULKAN_1_2 23

#define SPV_ENV_UNIVERSAL_1_6 24

#define SPV_ENV_VULKAN_1_3 25

#define SPV_ENV_VULKAN_1_4 26

// As `--max-struct-members`.
#define spv_validator_limit_max_struct_members 0

// As `--max-struct-depth`.
#define spv_validator_limit_max_struct_depth 1

// As `--max-local-variables`.
#define spv_validator_limit_max_local_variables 2

// As `--max-global-variables`.
#define spv_validator_limit_max_global_variables 3

// As `--max-switch-branches`.
#define spv_validator_limit_max_switch_branches 4

// As `--max-function-args`.
#define spv_validator_limit_max_function_args 5

// As `--max-control-flow-nesting-depth`.
#define spv_validator_limit_max_control_flow_nesting_depth 6

// As `--max-access-chain-indexes`.
#define spv_validator_limit_max_access_chain_indexes 7

// As `--max-id-bound`.
#define spv_validator_limit_max_id_bound 8

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Finds the environment with a name like `vulkan1.2`.
bool spvParseTargetEnv(const char *name, spv_target_env *env);

// Finds the oldest Vulkan environment that has both versions, which are encoded as in Vulkan and in a module's header.
bool spvParseVulkanEnv(uint32_t vulkan_version, uint32_t spirv_version, spv_target_env *env);

// The name of an environment, or an empty string. It lives as long as the library.
const char *spvTargetEnvDescription(spv_target_env env);

// The version of this library.
const char *spvSoftwareVersionString(void);

// The name and version of this library.
const char *spvSoftwareVersionDetailsString(void);

// Frees a binary.
void spvBinaryDestroy(spv_binary binary);

// Makes a diagnostic with a copy of the message.
spv_diagnostic spvDiagnosticCreate(const struct spv_position_t *position, const char *message);

// Frees a diagnostic.
void spvDiagnosticDestroy(spv_diagnostic diagnostic);

// Writes a diagnostic to standard error.
enum spv_result_t spvDiagnosticPrint(const struct spv_diagnostic_t *diagnostic);

// Makes the default options.
struct spv_validator_options_t *spvValidatorOptionsCreate(void);

// Frees options.
void spvValidatorOptionsDestroy(struct spv_validator_options_t *options);

// Sets one of the universal limits.
void spvValidatorOptionsSetUniversalLimit(struct spv_validator_options_t *options,
                                          spv_validator_limit limit,
                                          uint32_t value);

// As `--relax-struct-store`.
void spvValidatorOptionsSetRelaxStoreStruct(struct spv_validator_options_t *options, bool value);

// As `--relax-logical-pointer`.
void spvValidatorOptionsSetRelaxLogicalPointer(struct spv_validator_options_t *options, bool value);

// As `--before-hlsl-legalization`.
void spvValidatorOptionsSetBeforeHlslLegalization(struct spv_validator_options_t *options, bool value);

// As `--relax-block-layout`.
void spvValidatorOptionsSetRelaxBlockLayout(struct spv_validator_options_t *options, bool value);

// As `--uniform-buffer-standard-layout`.
void spvValidatorOptionsSetUniformBufferStandardLayout(struct spv_validator_options_t *options, bool value);

// As `--scalar-block-layout`.
void spvValidatorOptionsSetScalarBlockLayout(struct spv_validator_options_t *options, bool value);

// As `--workgroup-scalar-block-layout`.
void spvValidatorOptionsSetWorkgroupScalarBlockLayout(struct spv_validator_options_t *options, bool value);

// As `--skip-block-layout`.
void spvValidatorOptionsSetSkipBlockLayout(struct spv_validator_options_t *options, bool value);

// As `--allow-localsizeid`.
void spvValidatorOptionsSetAllowLocalSizeId(struct spv_validator_options_t *options, bool value);

// As `--allow-offset-texture-operand`.
void spvValidatorOptionsSetAllowOffsetTextureOperand(struct spv_validator_options_t *options, bool value);

// As `--allow-vulkan-32-bit-bitwise`.
void spvValidatorOptionsSetAllowVulkan32BitBitwise(struct spv_validator_options_t *options, bool value);

// As `--buffer-descriptor-layout`.
void spvValidatorOptionsSetBufferDescriptorLayout(struct spv_validator_options_t *options,
                                                  uint32_t size,
                                                  uint32_t alignment);

// As `--image-descriptor-layout`.
void spvValidatorOptionsSetImageDescriptorLayout(struct spv_validator_options_t *options,
                                                 uint32_t size,
                                                 uint32_t alignment);

// As `--sampler-descriptor-layout`.
void spvValidatorOptionsSetSamplerDescriptorLayout(struct spv_validator_options_t *options,
                                                   uint32_t size,
                                                   uint32_t alignment);

// As `--tensor-descriptor-layout`.
void spvValidatorOptionsSetTensorDescriptorLayout(struct spv_validator_options_t *options,
                                                  uint32_t size,
                                                  uint32_t alignment);

// Whether the validator's messages use the names that `OpName` gives. They do by default.
void spvValidatorOptionsSetFriendlyNames(struct spv_validator_options_t *options, bool value);

// Makes the default options.
struct spv_optimizer_options_t *spvOptimizerOptionsCreate(void);

// Frees options.
void spvOptimizerOptionsDestroy(struct spv_optimizer_options_t *options);

// Whether the module is validated, at the start and after each pass. It is by default.
void spvOptimizerOptionsSetRunValidator(struct spv_optimizer_options_t *options, bool value);

// Copies the options that the module is validated with.
void spvOptimizerOptionsSetValidatorOptions(struct spv_optimizer_options_t *options,
                                            const struct spv_validator_options_t *value);

// As `--max-id-bound`.
void spvOptimizerOptionsSetMaxIdBound(struct spv_optimizer_options_t *options, uint32_t value);

// As `--preserve-bindings`.
void spvOptimizerOptionsSetPreserveBindings(struct spv_optimizer_options_t *options, bool value);

// As `--preserve-spec-constants`.
void spvOptimizerOptionsSetPreserveSpecConstants(struct spv_optimizer_options_t *options, bool value);

// Makes a context, or returns null if the environment is unknown.
struct spv_context_t *spvContextCreate(spv_target_env env);

// Frees a context.
void spvContextDestroy(struct spv_context_t *context);

// Validates a module. Unless `diagnostic` is null, it receives the first error, or null if there is none.
enum spv_result_t spvValidateWithOptions(const struct spv_context_t *context,
                                         const struct spv_validator_options_t *options,
                                         const struct spv_const_binary_t *binary,
                                         spv_diagnostic *diagnostic);

// The same with the default options.
enum spv_result_t spvValidate(const struct spv_context_t *context,
                              const struct spv_const_binary_t *binary,
                              spv_diagnostic *diagnostic);

// The same for bare words.
enum spv_result_t spvValidateBinary(const struct spv_context_t *context,
                                    const uint32_t *words,
                                    size_t word_count,
                                    spv_diagnostic *diagnostic);

// Makes an optimizer without passes, or returns null if the environment is unknown.
struct spv_optimizer_t *spvOptimizerCreate(spv_target_env env);

// Frees an optimizer.
void spvOptimizerDestroy(struct spv_optimizer_t *optimizer);

// Sets the function that receives errors and warnings. Without one they are dropped.
void spvOptimizerSetMessageConsumer(struct spv_optimizer_t *optimizer, spv_message_consumer consumer);

// Adds the passes of `--legalize-hlsl`.
void spvOptimizerRegisterLegalizationPasses(struct spv_optimizer_t *optimizer);

// Adds the passes of `-O`.
void spvOptimizerRegisterPerformancePasses(struct spv_optimizer_t *optimizer);

// Adds the passes of `-Os`.
void spvOptimizerRegisterSizePasses(struct spv_optimizer_t *optimizer);

// Applies a flag of the command, like `--strip-debug` or `--specialize=3=64`.
bool spvOptimizerRegisterPassFromFlag(struct spv_optimizer_t *optimizer, const char *flag);

// Applies all of the flags, or none if one is wrong.
bool spvOptimizerRegisterPassesFromFlags(struct spv_optimizer_t *optimizer, const char **flags, size_t flag_count);

// The same, and `--preserve-interface`.
bool spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(struct spv_optimizer_t *optimizer,
                                                                    const char **flags,
                                                                    size_t flag_count);

// Runs the passes. On failure `output` receives null and the consumer the reasons. `options` may be null.
enum spv_result_t spvOptimizerRun(const struct spv_optimizer_t *optimizer,
                                  const uint32_t *words,
                                  size_t word_count,
                                  spv_binary *output,
                                  const struct spv_optimizer_options_t *options);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPV_OPT_COMPATIBLE_H */
