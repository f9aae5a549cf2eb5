/* shrink INPUT OUTPUT: makes a module right for Vulkan 1.2, and small. */
#include <spv_opt.h>
#include <stdio.h>
#include <stdlib.h>

static void print(spv_message_level_t level, const char *source, const spv_position_t *at, const char *message) {
  (void)level, (void)source, (void)at;
  fprintf(stderr, "%s\n", message);
}

static uint32_t *read_words(const char *path, size_t *count) {
  FILE *file = fopen(path, "rb");
  if (!file) return NULL;
  long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  uint32_t *words = size > 0 ? malloc(size) : NULL;
  rewind(file);
  *count = words ? fread(words, sizeof *words, size / sizeof *words, file) : 0;
  fclose(file);
  return words;
}

static bool write_words(const char *path, spv_binary binary) {
  FILE *file = fopen(path, "wb");
  if (!file) return false;
  size_t written = fwrite(binary->code, sizeof *binary->code, binary->wordCount, file);
  return fclose(file) == 0 && written == binary->wordCount;
}

int main(int argc, char **argv) {
  size_t count;
  uint32_t *words = argc == 3 ? read_words(argv[1], &count) : NULL;
  if (!words) {
    fprintf(stderr, "usage: shrink INPUT OUTPUT, with an input that can be read\n");
    return 2;
  }

  spv_optimizer_t *optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_2);
  spvOptimizerSetMessageConsumer(optimizer, print);
  spv_opt_register_legalize(optimizer);
  spvOptimizerRegisterSizePasses(optimizer);
  spv_binary output;
  bool is_done = spvOptimizerRun(optimizer, words, count, &output, NULL) == SPV_SUCCESS;
  if (is_done && !write_words(argv[2], output)) {
    perror(argv[2]);
    is_done = false;
  }

  spvBinaryDestroy(output);
  spvOptimizerDestroy(optimizer);
  free(words);
  return !is_done;
}
