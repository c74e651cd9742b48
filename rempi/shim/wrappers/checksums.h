/* Checksums of messages, for --checksum. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "datatypes.h"
#include "library.h"
#include "operation.h"
#include "payload.h"
#include "type_contents.h"

#include <float.h>

enum { NO_CHECKSUM = -1 };

struct checksum {
  uint64_t hash;
  size_t padded; /* the size of an element that starts with an x87 number, or 0 */
};

/* An x87 long double uses 10 of its 16 bytes. The others hold whatever was there before. */
static size_t padded_size(MPI_Datatype type) {
  bool has_x87 = LDBL_MANT_DIG == 64;
  if (!has_x87 || type == MPI_BYTE || type == MPI_DOUBLE || type == MPI_INT) return 0;
  MPI_Datatype element = element_of(type);
  if (element == MPI_LONG_DOUBLE_INT) return sizeof(long double) + sizeof(int);
  bool is_complex = element == MPI_C_LONG_DOUBLE_COMPLEX || element == MPI_CXX_LONG_DOUBLE_COMPLEX;
  return element == MPI_LONG_DOUBLE || is_complex ? sizeof(long double) : 0;
}

static void hash_part(void *state, char *data, size_t length) {
  enum { X87_BYTES = 10 };
  struct checksum *sum = state;
  for (size_t at = 0; sum->padded && at + sum->padded <= length; at += sum->padded)
    memset(data + at + X87_BYTES, 0, sizeof(long double) - X87_BYTES);
  for (size_t at = 0; at < length; at += 8) {
    uint64_t word = 0;
    memcpy(&word, data + at, length - at < 8 ? length - at : 8);
    sum->hash = mix(sum->hash, word);
  }
}

SLOW int64_t checksum_of(const struct payload *payloads, int count) {
  struct checksum sum = {.hash = 1};
  for (const struct payload *payload = payloads; payload < payloads + count; payload++) {
    int64_t bytes = size_of(payload->count, payload->type);
    if (!bytes) continue;
    sum.padded = padded_size(payload->type);
    if (read_payload(payload, bytes, hash_part, &sum)) continue;
    unhang_warn("some messages lie in memory that the processor cannot read, and have no checksum");
    return NO_CHECKSUM;
  }
  return (uint32_t)sum.hash;
}

SLOW void emit_checksum(const struct operation *operation, int tag, int64_t sum) {
  if (sum == NO_CHECKSUM) return;
  lock();
  struct event event = {
      .kind = EVENT_SUM,
      .call = operation->name,
      .via = operation->via,
      .comm = operation->comm,
      .thread = self.identity,
      .peer = operation->peer,
      .tag = tag,
      .bytes = sum,
      .back = operations_ago(operation->number),
  };
  journal_locked(event, NULL);
  unlock();
}

SLOW void record_checksum(const struct operation *send) {
  if (send->peer != PEER_NONE) emit_checksum(send, send->tag, checksum_of(&send->payload, 1));
}
