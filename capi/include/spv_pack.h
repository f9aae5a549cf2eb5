/* Reads shader packs, which `spv-opt --pack` makes. Link libspv_pack, or libspv_opt_c, which has these functions too.

   Any number of threads may use an open pack at once. */

#ifndef SPV_PACK_H
#define SPV_PACK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct spv_pack spv_pack;

typedef enum spv_pack_status {
  SPV_PACK_SUCCESS = 0,
  SPV_PACK_BAD_ARGUMENT = 1, /* A pointer is null. */
  SPV_PACK_NOT_A_PACK = 2,
  SPV_PACK_VERSION = 3, /* A later release has made the pack. */
  SPV_PACK_CUT_SHORT = 4,
  SPV_PACK_DAMAGED = 5, /* Also if `size` goes past the end of the pack. */
  SPV_PACK_NOT_FOUND = 6,
  SPV_PACK_NO_ROOM = 7
} spv_pack_status;

/* Reads and checks the directory. The bytes need no alignment. They are not copied, so they have to stay as they are
   until the pack is closed. After a failure, `*pack` is null. */
spv_pack_status spv_pack_open(const void *bytes, size_t size, spv_pack **pack);

/* Does nothing for null. */
void spv_pack_close(spv_pack *pack);

/* How many modules there are. */
size_t spv_pack_count(const spv_pack *pack);

/* The name of a module in UTF-8, or null past the last. It lives as long as the pack. */
const char *spv_pack_name(const spv_pack *pack, size_t index);

/* The size of a module in words, or zero if there is none of this name. */
size_t spv_pack_word_count(const spv_pack *pack, const char *name);

/* Decodes and checks a module. `words` has room for `room` words, and is left alone after a failure. */
spv_pack_status spv_pack_read(const spv_pack *pack, const char *name, uint32_t *words, size_t room);

/* What a status means, in a few words that live as long as the library. */
const char *spv_pack_message(spv_pack_status status);

#ifdef __cplusplus
}
#endif

#endif
