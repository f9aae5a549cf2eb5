/* Uses this library before and after glslang, which is linked with SPIRV-Tools, works in the same process.
   With HOST_ONLY, glslang comes late: the argument is this file as a library, built with COMPILER_ONLY. */
#include <dlfcn.h>
#include <spv_opt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

typedef size_t Compile(uint32_t *words);

#ifndef HOST_ONLY
#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

size_t compile(uint32_t *words) {
  const glslang_input_t input = {
      .language = GLSLANG_SOURCE_GLSL,
      .stage = GLSLANG_STAGE_COMPUTE,
      .client = GLSLANG_CLIENT_VULKAN,
      .client_version = GLSLANG_TARGET_VULKAN_1_0,
      .target_language = GLSLANG_TARGET_SPV,
      .target_language_version = GLSLANG_TARGET_SPV_1_0,
      .default_version = 450,
      .resource = glslang_default_resource(),
      .code = "#version 450\nlayout(binding = 0) buffer Data { uint n; };\nvoid main() { uint two = 2; n *= two; }",
  };
  glslang_spv_options_t options = {.optimize_size = true, .validate = true};
  glslang_initialize_process();
  glslang_shader_t *shader = glslang_shader_create(&input);
  glslang_program_t *program = glslang_program_create();
  CHECK(glslang_shader_preprocess(shader, &input) && glslang_shader_parse(shader, &input));
  glslang_program_add_shader(program, shader);
  CHECK(glslang_program_link(program, GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT));
  glslang_program_SPIRV_generate_with_options(program, input.stage, &options);
  CHECK(!glslang_program_SPIRV_get_messages(program));
  const size_t count = glslang_program_SPIRV_get_size(program);
  glslang_program_SPIRV_get(program, words);
  glslang_program_delete(program);
  glslang_shader_delete(shader);
  glslang_finalize_process();
  return count;
}
#endif

#ifndef COMPILER_ONLY
static Compile *find_compiler(const char *library) {
#ifdef HOST_ONLY
  void *loaded = dlopen(library, RTLD_NOW);
  CHECK(loaded);
  return (Compile *)dlsym(loaded, "compile");
#else
  (void)library;
  return compile;
#endif
}

int main(int argc, char **argv) {
  static uint32_t words[4096];
  spv_optimizer_t *optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_2);
  const size_t count = find_compiler(argv[argc - 1])(words);

  /* SPIRV-Tools has no such flag. */
  CHECK(spvOptimizerRegisterPassFromFlag(optimizer, "--legalize"));
  CHECK(strstr(spvSoftwareVersionDetailsString(), "spv-opt"));
  spv_optimizer_options options = spvOptimizerOptionsCreate();
  spv_binary output = NULL;
  CHECK(spvOptimizerRun(optimizer, words, count, &output, options) == SPV_SUCCESS && output->code[1] == 0x00010500);
  spvBinaryDestroy(output);
  spvOptimizerOptionsDestroy(options);
  spvOptimizerDestroy(optimizer);
  return 0;
}
#endif
