/* Reads the pack that the first argument names from two threads, and then damaged copies of it. */

#include <pthread.h>
#include <spv_pack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static unsigned char bytes[1 << 20];

static spv_pack_status read_module(const spv_pack *pack, const char *name) {
  size_t count = spv_pack_word_count(pack, name);
  CHECK(count >= 5);
  uint32_t *words = calloc(count, sizeof *words);
  CHECK(words);
  CHECK(spv_pack_read(pack, name, words, count - 1) == SPV_PACK_NO_ROOM);
  spv_pack_status status = spv_pack_read(pack, name, words, count);
  CHECK(words[0] == (status == SPV_PACK_SUCCESS ? 0x07230203 : 0));
  free(words);
  return status;
}

static void *read_some(void *pack) {
  for (size_t index = 0; index < spv_pack_count(pack); index += 40) {
    CHECK(read_module(pack, spv_pack_name(pack, index)) == SPV_PACK_SUCCESS);
  }
  return NULL;
}

int main(int count, char **arguments) {
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  CHECK(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  spv_pack *pack;
  CHECK(spv_pack_open(bytes, size, &pack) == SPV_PACK_SUCCESS && spv_pack_count(pack) > 0);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, read_some, pack) == 0);
  read_some(pack);
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK(spv_pack_name(pack, spv_pack_count(pack)) == NULL);
  CHECK(spv_pack_word_count(pack, "none") == 0);
  CHECK(spv_pack_read(pack, "none", NULL, 0) == SPV_PACK_NOT_FOUND);
  CHECK(spv_pack_read(pack, NULL, NULL, 0) == SPV_PACK_BAD_ARGUMENT);
  spv_pack_close(pack);

  CHECK(spv_pack_open(NULL, 0, &pack) == SPV_PACK_BAD_ARGUMENT && pack == NULL);
  CHECK(spv_pack_open(bytes + 1, size - 1, &pack) == SPV_PACK_NOT_A_PACK);
  CHECK(spv_pack_open(bytes, size - 1, &pack) == SPV_PACK_CUT_SHORT);
  CHECK(strcmp(spv_pack_message(SPV_PACK_CUT_SHORT), "the pack is cut short") == 0);
  spv_pack_close(pack);

  bytes[size - 3] ^= 1;
  CHECK(spv_pack_open(bytes, size, &pack) == SPV_PACK_SUCCESS);
  CHECK(read_module(pack, spv_pack_name(pack, spv_pack_count(pack) - 1)) == SPV_PACK_DAMAGED);
  spv_pack_close(pack);
  bytes[7] = 2;
  CHECK(spv_pack_open(bytes, size, &pack) == SPV_PACK_VERSION);
  return 0;
}
