/* Reads messages, for checksums and for the view of a stopped replay. A buffer
 * may be GPU memory, so the kernel does the reading and reports what would fault. */
#include "wrappers.h"

#include <float.h>
#include <sys/uio.h>

static bool copy_if_readable(void *to, const void *from, size_t length) {
  int saved = errno;
  bool copied = process_vm_readv(getpid(), &(struct iovec){to, length}, 1, &(struct iovec){(void *)from, length}, 1, 0) == (ssize_t)length;
  errno = saved;
  return copied;
}

#ifdef HAVE_Recv_c
typedef MPI_Count envelope_count;
#define ENVELOPE(type, n) PMPI_Type_get_envelope_c(type, &n.integers, &n.addresses, &n.counts, &n.types, &n.combiner)
#define CONTENTS(type, n, integers, addresses, counts, types) \
  PMPI_Type_get_contents_c(type, n.integers, n.addresses, n.counts, n.types, integers, addresses, counts, types)
#else
typedef int envelope_count;
#define ENVELOPE(type, n) PMPI_Type_get_envelope(type, &n.integers, &n.addresses, &n.types, &n.combiner)
#define CONTENTS(type, n, integers, addresses, counts, types) PMPI_Type_get_contents(type, n.integers, n.addresses, n.types, integers, addresses, types)
#endif

struct envelope {
  envelope_count integers, addresses, counts, types;
  int combiner;
};

static bool is_derived(MPI_Datatype type) {
  struct envelope n = {0};
  ENVELOPE(type, n);
  return n.types > 0;
}

/* The program may free a datatype while a request still uses it. */
SLOW void keep_type(struct payload *payload) {
  if (payload->type == MPI_DATATYPE_NULL || !is_derived(payload->type)) return;
  PMPI_Type_contiguous(1, payload->type, &payload->type);
  PMPI_Type_commit(&payload->type);
  payload->owns_type = true;
}

static void drop_type(struct payload *payload) { PMPI_Type_free(&payload->type); }

/* The one predefined type that a type is made of, or else MPI_BYTE. */
static MPI_Datatype element_of(MPI_Datatype type) {
  struct envelope n = {0};
  ENVELOPE(type, n);
  if (!n.types) return type;
  MPI_Aint *addresses = malloc(sizeof(MPI_Count) * (n.integers + n.addresses + n.counts + n.types));
  if (!addresses) return MPI_BYTE;
  MPI_Count *counts = (MPI_Count *)(addresses + n.addresses);
  MPI_Datatype *types = (MPI_Datatype *)(counts + n.counts), element = MPI_BYTE;
  int *integers = (int *)(types + n.types);
  CONTENTS(type, n, integers, addresses, counts, types);
  for (int i = 0; i < n.types; i++) {
    MPI_Datatype part = element_of(types[i]);
    element = i == 0 || part == element ? part : MPI_BYTE;
    if (is_derived(types[i])) PMPI_Type_free(&types[i]);
  }
  free(addresses);
  return element;
}

typedef void consumer(void *state, char *data, size_t length);

/* Hands the first bytes of a message, without its gaps, to consume. */
static bool read_payload(const struct payload *payload, int64_t bytes, consumer *consume_part, void *state) {
  enum { PART = 1 << 16, LARGEST_ELEMENT = 1 << 28 };
  MPI_Count size = size_of(1, payload->type), lower, extent, true_lower, true_extent;
  if (bytes <= 0 || size <= 0) return true;
  PMPI_Type_get_extent_x(payload->type, &lower, &extent);
  PMPI_Type_get_true_extent_x(payload->type, &true_lower, &true_extent);
  bool plain = size == extent && !is_derived(payload->type), readable = plain || size <= LARGEST_ELEMENT;
  int64_t wanted = ((bytes < PART ? bytes : PART) + size - 1) / size, room = wanted * size;
  char *part = readable ? malloc(room) : NULL;
  readable = part;
  for (int64_t first = 0; readable && first * size < bytes; first += wanted) {
    const char *from = (const char *)payload->buffer + first * extent;
    int64_t length = bytes - first * size < room ? bytes - first * size : room;
    readable = copy_if_readable(part, from + true_lower, plain ? length : 1);
    if (readable && !plain) PMPI_Pack(from, (length + size - 1) / size, payload->type, part, room, &(int){0}, mpi.alone);
    if (readable) consume_part(state, part, length);
  }
  free(part);
  return readable;
}

struct checksum {
  uint64_t hash;
  size_t padded; /* the size of an element that starts with an x87 number, or 0 */
};

/* An x87 long double uses 10 of its 16 bytes. The others hold whatever was there before. */
static size_t padded_size(MPI_Datatype type) {
  if (LDBL_MANT_DIG != 64 || type == MPI_BYTE || type == MPI_DOUBLE || type == MPI_INT) return 0;
  MPI_Datatype element = element_of(type);
  if (element == MPI_LONG_DOUBLE_INT) return sizeof(long double) + sizeof(int);
  return element == MPI_LONG_DOUBLE || element == MPI_C_LONG_DOUBLE_COMPLEX || element == MPI_CXX_LONG_DOUBLE_COMPLEX ? sizeof(long double) : 0;
}

static void hash_part(void *state, char *data, size_t length) {
  enum { X87_BYTES = 10 };
  struct checksum *sum = state;
  for (size_t at = 0; sum->padded && at + sum->padded <= length; at += sum->padded) memset(data + at + X87_BYTES, 0, sizeof(long double) - X87_BYTES);
  for (size_t at = 0; at < length; at += 8) {
    uint64_t word = 0;
    memcpy(&word, data + at, length - at < 8 ? length - at : 8);
    sum->hash = mix(sum->hash, word);
  }
}

enum { NO_CHECKSUM = -1 };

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
  emit_locked((struct event){EVENT_SUM, 0, operation->name, 0, operation->comm, self.identity, operation->peer, tag, sum,
                             mpi.operations - operation->number + 1, .ticks = ticks()});
  unlock();
}

SLOW void record_checksum(const struct operation *send) {
  if (send->peer != PEER_NONE) emit_checksum(send, send->tag, checksum_of(&send->payload, 1));
}

static void copy_part(void *state, char *data, size_t length) {
  struct preview *preview = state;
  memcpy(preview->data, data, preview->length = length);
}

SLOW void take_preview(const struct payload *payload, int64_t bytes, uint64_t receive) {
  uint64_t stop_at = load(rank.shared->stop_at);
  if (!stop_at || receive < stop_at || receive >= stop_at + PREVIEWS || payload->type == MPI_DATATYPE_NULL) return;
  struct preview *preview = &rank.shared->previews[receive % PREVIEWS];
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Datatype element = element_of(payload->type);
  PMPI_Type_get_name(element, name, &length);
  *preview = (struct preview){.element_size = size_of(1, element)};
  snprintf(preview->element, sizeof preview->element, "%.*s", (int)sizeof preview->element - 1, name);
  int64_t capacity = size_of(payload->count, payload->type);
  if (bytes > capacity) bytes = capacity;
  if (read_payload(payload, bytes < PREVIEW_BYTES ? bytes : PREVIEW_BYTES, copy_part, preview)) store(preview->receive, receive);
}
