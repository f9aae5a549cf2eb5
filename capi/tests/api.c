/* Calls the library as a user of SPIRV-Tools does. With KHRONOS_HEADER, the declarations are those of Khronos. */
#ifdef KHRONOS_HEADER
#include <spirv-tools/libspirv.h>
#endif
#include <spv_opt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\nlast message: %s\n", __LINE__, #condition, last), exit(1)))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define INST(opcode, operands) ((uint32_t)((operands) + 1) << 16 | (opcode))

enum { NAME = 5, CAPABILITY = 17, SPEC_CONSTANT = 50, VARIABLE = 59, IADD = 128 };

// clang-format off
static const uint32_t shader[] = {
    0x07230203, 0x00010000, 0, 11, 0,
    INST(CAPABILITY, 1), 1,                 /* Shader */
    INST(CAPABILITY, 1), 11,                /* Int64, which nothing needs */
    INST(14, 2), 0, 1,                      /* OpMemoryModel Logical GLSL450 */
    INST(15, 5), 4, 1, 0x6e69616d, 0, 8,    /* OpEntryPoint Fragment %1 "main" %8 */
    INST(16, 2), 1, 7,                      /* OpExecutionMode %1 OriginUpperLeft */
    INST(NAME, 2), 10, 0x006d7573,          /* OpName %10 "sum" */
    INST(71, 3), 5, 1, 7,                   /* OpDecorate %5 SpecId 7 */
    INST(71, 3), 8, 30, 0,                  /* OpDecorate %8 Location 0 */
    INST(19, 1), 2,                         /* %2 = OpTypeVoid */
    INST(33, 2), 3, 2,                      /* %3 = OpTypeFunction %2 */
    INST(21, 3), 4, 32, 0,                  /* %4 = OpTypeInt 32 0 */
    INST(SPEC_CONSTANT, 3), 4, 5, 1,        /* %5 = OpSpecConstant %4 1 */
    INST(32, 3), 6, 3, 4,                   /* %6 = OpTypePointer Output %4 */
    INST(VARIABLE, 3), 6, 8, 3,             /* %8 = OpVariable %6 Output */
    INST(54, 4), 2, 1, 0, 3,                /* %1 = OpFunction %2 None %3 */
    INST(248, 1), 9,                        /* %9 = OpLabel */
    INST(IADD, 4), 4, 10, 5, 5,             /* %10 = OpIAdd %4 %5 %5, which nothing uses */
    INST(253, 0), INST(56, 0),              /* OpReturn, OpFunctionEnd */
};
// clang-format on

static char last[1024];
static spv_message_level_t last_level;

static void remember(spv_message_level_t level, const char *source, const spv_position_t *at, const char *message) {
  CHECK(source && at);
  last_level = level;
  snprintf(last, sizeof last, "%s", message);
}

static int occurrences(spv_binary binary, uint32_t opcode) {
  int count = 0;
  for (size_t at = 5; at < binary->wordCount; at += binary->code[at] >> 16)
    count += (binary->code[at] & 0xffff) == opcode;
  return count;
}

/* The shader with a pointer as an operand of its addition. */
static const uint32_t *broken(void) {
  static uint32_t words[COUNT(shader)];
  memcpy(words, shader, sizeof shader);
  words[COUNT(shader) - 3] = 8;
  return words;
}

static spv_optimizer_t *new_optimizer(spv_target_env env) {
  spv_optimizer_t *optimizer = spvOptimizerCreate(env);
  spvOptimizerSetMessageConsumer(optimizer, remember);
  return optimizer;
}

/* Runs an optimizer on the shader, and frees it. */
static spv_binary run(spv_optimizer_t *optimizer, spv_optimizer_options options) {
  spv_binary output = NULL;
  CHECK(spvOptimizerRun(optimizer, shader, COUNT(shader), &output, options) == SPV_SUCCESS);
  spvOptimizerDestroy(optimizer);
  return output;
}

static void environments(void) {
  const struct {
    spv_target_env env;
    const char *name;
  } known[] = {
      {SPV_ENV_UNIVERSAL_1_0, "spv1.0"}, {SPV_ENV_OPENGL_4_5, "opengl4.5"},
      {SPV_ENV_VULKAN_1_1, "vulkan1.1"}, {SPV_ENV_OPENCL_EMBEDDED_2_1, "opencl2.1embedded"},
      {SPV_ENV_UNIVERSAL_1_6, "spv1.6"}, {SPV_ENV_VULKAN_1_1_SPIRV_1_4, "vulkan1.1spv1.4"},
      {SPV_ENV_VULKAN_1_3, "vulkan1.3"},
  };
  spv_target_env env;
  for (size_t i = 0; i < COUNT(known); i++) {
    CHECK(spvParseTargetEnv(known[i].name, &env) && env == known[i].env);
  }
  CHECK(strcmp(spvTargetEnvDescription(SPV_ENV_UNIVERSAL_1_4), "SPIR-V 1.4") == 0);
  CHECK(strcmp(spvTargetEnvDescription(SPV_ENV_VULKAN_1_1_SPIRV_1_4), "SPIR-V 1.4 (under Vulkan 1.1 semantics)") == 0);
  CHECK(!spvParseTargetEnv("metal", &env));
  CHECK(spvParseVulkanEnv(1 << 22 | 1 << 12, 0x00010500, &env) && env == SPV_ENV_VULKAN_1_2);
  CHECK(!spvContextCreate((spv_target_env)999) && !spvOptimizerCreate((spv_target_env)999));
  CHECK(strstr(spvSoftwareVersionDetailsString(), spvSoftwareVersionString()));
}

static void validator(void) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_0);
  spv_validator_options options = spvValidatorOptionsCreate();
  spv_const_binary_t valid = {shader, COUNT(shader)}, invalid = {broken(), COUNT(shader)};
  spv_diagnostic diagnostic = NULL;

  CHECK(spvValidate(context, &valid, &diagnostic) == SPV_SUCCESS && !diagnostic);
  CHECK(spvValidate(context, &invalid, &diagnostic) == SPV_ERROR_INVALID_DATA && strstr(diagnostic->error, "%sum"));
  CHECK(diagnostic->position.index == 17);
  spvDiagnosticDestroy(diagnostic);
  CHECK(spvValidateBinary(context, shader, 6, &diagnostic) == SPV_ERROR_INVALID_BINARY);
  CHECK(diagnostic->position.index == 1 && !diagnostic->isTextSource);
  spvDiagnosticDestroy(diagnostic);

  spvValidatorOptionsSetBufferDescriptorLayout(options, 16, 16);
  spvValidatorOptionsSetImageDescriptorLayout(options, 32, 32);
  spvValidatorOptionsSetSamplerDescriptorLayout(options, 16, 16);
  spvValidatorOptionsSetTensorDescriptorLayout(options, 64, 64);
  spvValidatorOptionsSetScalarBlockLayout(options, true);
  CHECK(spvValidateWithOptions(context, options, &valid, NULL) == SPV_SUCCESS);
  spvValidatorOptionsSetFriendlyNames(options, false);
  CHECK(spvValidateWithOptions(context, options, &invalid, &diagnostic) != SPV_SUCCESS);
  CHECK(strstr(diagnostic->error, "%10") && !strstr(diagnostic->error, "%sum"));
  spvDiagnosticDestroy(diagnostic);
  spvValidatorOptionsSetUniversalLimit(options, spv_validator_limit_max_id_bound, 10);
  CHECK(spvValidateWithOptions(context, options, &valid, NULL) != SPV_SUCCESS);

  CHECK(spvValidateBinary(context, NULL, 4, NULL) == SPV_ERROR_INVALID_POINTER);
  CHECK(spvDiagnosticPrint(NULL) == SPV_ERROR_INVALID_DIAGNOSTIC);
  spvValidatorOptionsDestroy(options);
  spvContextDestroy(context);
}

static void optimizer(void) {
  spv_optimizer_options options = spvOptimizerOptionsCreate();
  spv_optimizer_t *job = new_optimizer(SPV_ENV_VULKAN_1_2);
  const char *flags[] = {"--strip-debug", "--no-such-flag"}, *preset[] = {"-Os"};
  spv_binary output = NULL;

  CHECK(!spvOptimizerRegisterPassesFromFlags(job, flags, COUNT(flags)));
  CHECK(last_level == SPV_MSG_ERROR && strstr(last, "--no-such-flag"));
  CHECK(spvOptimizerRun(job, broken(), COUNT(shader), &output, options) == SPV_ERROR_INTERNAL);
  CHECK(!output && strstr(last, "OpIAdd"));
  spvOptimizerOptionsSetRunValidator(options, false);
  CHECK(spvOptimizerRun(job, broken(), COUNT(shader), &output, options) == SPV_SUCCESS);
  CHECK(output->wordCount == COUNT(shader) && memcmp(output->code, broken(), sizeof shader) == 0);
  spvBinaryDestroy(output);
  spvOptimizerOptionsSetRunValidator(options, true);

  CHECK(spvOptimizerRegisterPassFromFlag(job, "--strip-debug"));
  output = run(job, options);
  CHECK(occurrences(output, NAME) == 0 && occurrences(output, IADD) == 1);
  spvBinaryDestroy(output);

  job = new_optimizer(SPV_ENV_VULKAN_1_2);
  spvOptimizerRegisterPerformancePasses(job);
  output = run(job, NULL);
  CHECK(output->code[1] == 0x00010000 && occurrences(output, IADD) == 0 && occurrences(output, SPEC_CONSTANT) == 0);
  spvBinaryDestroy(output);

  job = new_optimizer(SPV_ENV_VULKAN_1_2);
  CHECK(spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(job, preset, COUNT(preset)));
  spvOptimizerOptionsSetPreserveSpecConstants(options, true);
  output = run(job, options);
  CHECK(occurrences(output, IADD) == 0 && occurrences(output, SPEC_CONSTANT) == 1 &&
        occurrences(output, VARIABLE) == 1);
  spvBinaryDestroy(output);
  spvOptimizerOptionsDestroy(options);
}

/* Without the validator, as compilers call it, a job that cannot be done still fails. */
static void unchecked(void) {
  spv_optimizer_options options = spvOptimizerOptionsCreate();
  spv_optimizer_t *job = new_optimizer(SPV_ENV_VULKAN_1_2);
  spv_binary output = NULL;
  uint32_t circular[COUNT(shader)], newer[COUNT(shader)];
  memcpy(circular, shader, sizeof shader);
  circular[COUNT(shader) - 3] = 10;
  memcpy(newer, shader, sizeof shader);
  newer[COUNT(shader) - 7] = INST(8000, 4);

  spvOptimizerOptionsSetRunValidator(options, false);
  spvOptimizerRegisterPerformancePasses(job);
  CHECK(spvOptimizerRun(job, circular, COUNT(shader), &output, options) != SPV_SUCCESS && strstr(last, "%sum"));
  CHECK(spvOptimizerRun(job, newer, COUNT(shader), &output, options) == SPV_SUCCESS && last_level == SPV_MSG_WARNING);
  spvBinaryDestroy(output);
  CHECK(spvOptimizerRegisterPassFromFlag(job, "--strip-debug"));
  CHECK(spvOptimizerRun(job, newer, COUNT(shader), &output, options) != SPV_SUCCESS && strstr(last, "unknown"));
  spvOptimizerDestroy(job);
  spvOptimizerOptionsDestroy(options);
}

static void extensions(void) {
  spv_optimizer_t *job = new_optimizer(SPV_ENV_VULKAN_1_2);
  spv_opt_register_legalize(job);
  CHECK(spv_opt_register_specialize(job, "7", "21"));
  spv_binary output = run(job, NULL);
  CHECK(output->code[1] == 0x00010500 && occurrences(output, CAPABILITY) == 1 &&
        occurrences(output, SPEC_CONSTANT) == 0);
  spvBinaryDestroy(output);

  job = new_optimizer(SPV_ENV_VULKAN_1_2);
  CHECK(!spv_opt_register_specialize(job, NULL, "1") && spv_opt_register_specialize(job, "width", "1"));
  CHECK(spvOptimizerRun(job, shader, COUNT(shader), &output, NULL) != SPV_SUCCESS && strstr(last, "width"));
  spvOptimizerDestroy(job);
}

static void text(void) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_text listing = NULL;
  spv_binary binary = NULL;
  spv_diagnostic diagnostic = NULL;
  const uint32_t keep = SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS;

  CHECK(spvBinaryToText(context, shader, COUNT(shader), 0, &listing, &diagnostic) == SPV_SUCCESS && !diagnostic);
  CHECK(strstr(listing->str, "\n%10 = OpIAdd %4 %5 %5\n") && strlen(listing->str) == listing->length);
  CHECK(spvTextToBinaryWithOptions(context, listing->str, listing->length, keep, &binary, NULL) == SPV_SUCCESS);
  CHECK(binary->wordCount == COUNT(shader) && binary->code[1] == 0x00010300);
  CHECK(memcmp(binary->code + 5, shader + 5, sizeof shader - 5 * sizeof *shader) == 0);
  spvBinaryDestroy(binary);
  spvTextDestroy(listing);

  const char *wrong = "OpNop\n  OpCapability Nope";
  CHECK(spvTextToBinary(context, wrong, strlen(wrong), &binary, &diagnostic) == SPV_ERROR_INVALID_TEXT && !binary);
  CHECK(diagnostic->isTextSource && diagnostic->position.line == 1 && diagnostic->position.column == 15);
  spvDiagnosticDestroy(diagnostic);
  CHECK(spvBinaryToText(context, shader, 8, 0, &listing, NULL) == SPV_ERROR_INVALID_BINARY && !listing);
  CHECK(spvBinaryToText(context, shader, COUNT(shader), 0, NULL, NULL) == SPV_ERROR_INVALID_POINTER);
  spvContextDestroy(context);
}

static spv_result_t until_constant(void *count, const spv_parsed_instruction_t *inst) {
  ++*(int *)count;
  if (inst->opcode != SPEC_CONSTANT) return SPV_SUCCESS;
  const spv_parsed_operand_t *value = &inst->operands[2];
  CHECK(inst->type_id == 4 && inst->result_id == 5 && inst->num_operands == 3 && inst->words[value->offset] == 1);
  CHECK(value->type == SPV_OPERAND_TYPE_TYPED_LITERAL_NUMBER && value->number_kind == SPV_NUMBER_UNSIGNED_INT);
  return SPV_REQUESTED_TERMINATION;
}

static void parser(void) {
  spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_0);
  int count = 0;
  spv_result_t result = spvBinaryParse(context, &count, shader, COUNT(shader), NULL, until_constant, NULL);
  CHECK(result == SPV_REQUESTED_TERMINATION && count == 12);
  CHECK(strcmp(spvOpcodeString(IADD), "IAdd") == 0 && strcmp(spvOpcodeString(1 << 20), "unknown") == 0);
  CHECK(spvOperandIsConcreteMask(SPV_OPERAND_TYPE_IMAGE) && !spvOperandIsConcrete(SPV_OPERAND_TYPE_OPTIONAL_ID));
  spvContextDestroy(context);
}

static void prepared(void) {
  spv_optimizer_t *job = new_optimizer(SPV_ENV_VULKAN_1_2);
  spv_optimizer_options options = spvOptimizerOptionsCreate();
  spv_opt_prepared_t *module = NULL;
  spv_binary output = NULL;
  spv_diagnostic diagnostic = NULL;
  spvOptimizerOptionsSetPreserveSpecConstants(options, true);
  CHECK(spv_opt_prepare(job, broken(), COUNT(shader), &module, options) != SPV_SUCCESS && !module);
  CHECK(spv_opt_prepare(job, shader, COUNT(shader), &module, options) == SPV_SUCCESS);
  spvOptimizerOptionsDestroy(options);
  spvOptimizerDestroy(job);

  const uint32_t value = 21;
  spv_opt_specialization_entry_t entry = {7, 0, sizeof value};
  const spv_opt_specialization_info_t info = {1, &entry, sizeof value, &value};
  CHECK(spv_opt_specialize(module, &info, &output, &diagnostic) == SPV_SUCCESS && !diagnostic);
  CHECK(occurrences(output, SPEC_CONSTANT) == 0);
  spvBinaryDestroy(output);
  entry.offset = 1;
  CHECK(spv_opt_specialize(module, &info, &output, &diagnostic) == SPV_ERROR_INVALID_VALUE && !output);
  CHECK(strstr(diagnostic->error, "outside"));
  spvDiagnosticDestroy(diagnostic);
  spv_opt_prepared_destroy(module);
}

static void explaining(void) {
  spv_optimizer_t *job = new_optimizer(SPV_ENV_VULKAN_1_2);
  spv_text json = NULL;
  CHECK(spv_opt_explain(job, shader, COUNT(shader), "a.spv", &json, NULL) == SPV_SUCCESS);
  CHECK(strstr(json->str, "\"unneeded\":[{\"files\":[\"a.spv\"],\"name\":\"Int64\"}]"));
  spvTextDestroy(json);
  spvOptimizerDestroy(job);
}

static void programs(void) {
  spv_optimizer_t *job = new_optimizer(SPV_ENV_VULKAN_1_2);
  const spv_opt_module_t modules[] = {{"a.spv", shader, COUNT(shader)}, {NULL, shader, COUNT(shader)}};
  spv_binary outputs[2] = {NULL, NULL};
  CHECK(spv_opt_link(job, modules, 1, SPV_OPT_LINK_CREATE_LIBRARY, outputs, NULL) == SPV_SUCCESS);
  CHECK(outputs[0]->wordCount == COUNT(shader));
  spvBinaryDestroy(outputs[0]);
  CHECK(spv_opt_link(job, modules, 2, 0, outputs, NULL) != SPV_SUCCESS && strstr(last, "a.spv and module 2"));
  CHECK(spv_opt_link(job, modules, 1, 16, outputs, NULL) == SPV_ERROR_INVALID_VALUE);
  CHECK(spv_opt_link(job, NULL, 1, 0, outputs, NULL) == SPV_ERROR_INVALID_POINTER);

  CHECK(spv_opt_validate_stages(job, modules, 1, NULL) == SPV_SUCCESS);
  CHECK(spv_opt_run_stages(job, modules, 2, outputs, NULL) != SPV_SUCCESS && strstr(last, "each stage once"));
  CHECK(!outputs[0] && !outputs[1]);
  spvOptimizerRegisterSizePasses(job);
  CHECK(spv_opt_run_stages(job, modules, 1, outputs, NULL) == SPV_SUCCESS && outputs[0]->wordCount < COUNT(shader));
  spvBinaryDestroy(outputs[0]);

  const char *const files[] = {"{\"profiles\": {\"P\": {\"api-version\": \"1.1.0\", \"capabilities\": []}}}", "{"};
  CHECK(!spv_opt_set_profile(job, files + 1, 1, NULL) && strstr(last, "line 1"));
  CHECK(spv_opt_validate(job, shader, COUNT(shader), NULL) == SPV_SUCCESS);
  CHECK(spv_opt_set_profile(job, files, 1, "P"));
  CHECK(spv_opt_validate(job, shader, COUNT(shader), NULL) != SPV_SUCCESS && strstr(last, "shaderInt64"));
  spvOptimizerDestroy(job);
}

int main(void) {
  environments();
  validator();
  optimizer();
  unchecked();
  extensions();
  text();
  parser();
  prepared();
  explaining();
  programs();
  spvBinaryDestroy(NULL);
  spvDiagnosticDestroy(NULL);
  spvOptimizerDestroy(NULL);
  return 0;
}
