/* Writes the ring's longer records. All of it needs the lock. */
#pragma once
#include "../rank.h"
#include "../ring.h"

enum { LONGEST_RECORD = 1 + MOST_DATA_BYTES / 4 }; /* in words */

static void write_record(enum record_kind kind, uint32_t number, const void *contents, size_t bytes) {
  uint32_t words[LONGEST_RECORD];
  unsigned count = 1 + (bytes + 3) / 4;
  words[count - 1] = 0;
  words[0] = record_header(kind, number);
  memcpy(words + 1, contents, bytes);
  if (has_room()) write_words(words, count);
}

static void write_data(const void *data, size_t length) {
  for (size_t at = 0; at < length; at += MOST_DATA_BYTES) {
    size_t part = length - at < MOST_DATA_BYTES ? length - at : MOST_DATA_BYTES;
    write_record(RECORD_DATA, part, (const char *)data + at, part);
  }
}
