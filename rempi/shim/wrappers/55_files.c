/* Traces MPI-IO for --trace-io. Offsets count the bytes of the view; the analysis turns them into places in the file. */
#include "wrappers.h"

#include "../access.h"

static struct map etype_sizes; /* by the file's number, where they are not bytes */

HOT bool is_tracing(const struct operation *operation) { return rank.shared->trace_io && operation->comm; }

static int64_t in_bytes(uint32_t file, MPI_Offset etypes) { return etypes * (int64_t)(lookup(&etype_sizes, file) ?: 1); }

static struct event file_event(enum access_note note, uint8_t flags, uint32_t file, int64_t offset, int64_t length) {
  struct event event = access_event(note, 0, offset, length);
  event.flags = flags, event.comm = file;
  return event;
}

static void trace_state(enum access_note note, uint8_t flags, uint32_t file, int64_t offset, int64_t length) {
  unhang_emit_with_data(file_event(note, flags, file, offset, length), NULL, 0);
}

static void trace_access(enum access_note note, uint8_t flags, const char *function, const struct operation *operation, int64_t offset) {
  struct event event = file_event(note, flags, operation->comm, offset, operation->bytes);
  event.site = unhang_access_origin(function, operation->name, NULL);
  unhang_emit_with_data(event, NULL, 0);
}

static MPI_Offset file_position(MPI_File file) {
  MPI_Offset position = 0;
  PMPI_File_get_position(file, &position);
  return position;
}

static void trace_open(MPI_File file, const char *name, int mode) {
  uint32_t number = lookup(&files, KEY(file));
  int descriptor = open(name, O_PATH | O_CLOEXEC);
  if (descriptor < 0 && strchr(name, ':')) descriptor = open(strchr(name, ':') + 1, O_PATH | O_CLOEXEC); /* after the name of a driver */
  if (descriptor < 0) return unhang_warn("--trace-io cannot find a file that MPI_File_open opened, so accesses to it are missing");
  unhang_identify_file(descriptor, mode & MPI_MODE_RDONLY, file_event(NOTE_FILE, 0, number, 0, 0));
  close(descriptor);
  trace_state(NOTE_OPEN, 0, number, 0, 0);
  if ((mode & MPI_MODE_APPEND) && !(mode & MPI_MODE_SEQUENTIAL)) trace_state(NOTE_SEEK, 0, number, file_position(file), 0);
}

static void trace_seek(uint32_t number, MPI_File file, MPI_Offset distance, int whence) {
  if (whence == MPI_SEEK_END) PMPI_File_get_position_shared(file, &distance);
  trace_state(NOTE_SEEK, whence == MPI_SEEK_CUR ? ACCESS_RELATIVE : 0, number, in_bytes(number, distance), 0);
}

struct words {
  int64_t *at;
  size_t count;
  bool failed;
};

static int64_t *more_words(struct words *words, size_t count) {
  int64_t *grown = words->failed ? NULL : realloc(words->at, (words->count + count) * sizeof *grown);
  if ((words->failed = !grown)) return NULL;
  words->at = grown, words->count += count;
  return grown + words->count - count;
}

/* The constructors, as internal/access numbers them. All others make a type that is taken to have no gaps. */
static int constructor_of(int combiner) {
  const int known[] = {MPI_COMBINER_NAMED,    MPI_COMBINER_DUP,           MPI_COMBINER_RESIZED,        MPI_COMBINER_CONTIGUOUS, MPI_COMBINER_VECTOR,
                       MPI_COMBINER_HVECTOR,  MPI_COMBINER_INDEXED,       MPI_COMBINER_HINDEXED,       MPI_COMBINER_INDEXED_BLOCK,
                       MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT,  MPI_COMBINER_SUBARRAY,       MPI_COMBINER_DARRAY};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (combiner == known[i]) return i;
  return 0;
}

/* Puts the arguments in the order of the constructor's parameters, and replaces MPI's constants. */
static void describe_arguments(int64_t *to, struct envelope e, const int *integers, const MPI_Aint *addresses, const MPI_Count *counts) {
  int leading = e.combiner == MPI_COMBINER_SUBARRAY ? 1 : e.combiner == MPI_COMBINER_DARRAY ? 3 : 0;
  for (MPI_Count i = 0; i < e.integers; i++) to[i < leading ? i : i + e.counts] = integers[i];
  for (MPI_Count i = 0; i < e.counts; i++) to[leading + i] = counts[i];
  for (MPI_Count i = 0; i < e.addresses; i++) to[e.integers + e.counts + i] = addresses[i];
  if (leading) to[e.integers + e.counts - 1] = to[e.integers + e.counts - 1] == MPI_ORDER_FORTRAN;
  /* Every distribution is a cyclic one with some size of block. */
  for (int64_t n = leading == 3 ? to[2] : 0, *size = to + 3; size < to + 3 + n; size++) {
    int64_t distribution = size[n], *block = &size[2 * n], *processes = &size[3 * n];
    if (distribution == MPI_DISTRIBUTE_NONE) *block = *size;
    else if (*block == MPI_DISTRIBUTE_DFLT_DARG) *block = distribution == MPI_DISTRIBUTE_BLOCK ? (*size + *processes - 1) / *processes : 1;
  }
}

static void describe_type(struct words *words, MPI_Datatype type) {
  MPI_Count size, lower, extent, first, span;
  PMPI_Type_size_x(type, &size);
  PMPI_Type_get_extent_x(type, &lower, &extent);
  PMPI_Type_get_true_extent_x(type, &first, &span);
  struct envelope e = {0};
  ENVELOPE(type, e);
  int constructor = size && size != span ? constructor_of(e.combiner) : 0;
  if (!constructor) e = (struct envelope){0};
  int64_t header[] = {constructor, size, first, extent, e.integers + e.addresses + e.counts, e.types};
  int64_t *to = more_words(words, sizeof header / sizeof *header + header[4]);
  if (to) memcpy(to, header, sizeof header);
  if (!to || !constructor) return;
  MPI_Count *counts = malloc(sizeof(MPI_Count) * (header[4] + e.types));
  if ((words->failed = !counts)) return;
  MPI_Aint *addresses = (MPI_Aint *)(counts + e.counts);
  MPI_Datatype *types = (MPI_Datatype *)(addresses + e.addresses);
  int *integers = (int *)(types + e.types);
  CONTENTS(type, e, integers, addresses, counts, types);
  describe_arguments(to + sizeof header / sizeof *header, e, integers, addresses, counts);
  for (MPI_Count i = 0; i < e.types; i++) {
    describe_type(words, types[i]);
    if (is_derived(types[i])) PMPI_Type_free(&types[i]);
  }
  free(counts);
}

static void trace_view(uint32_t number, MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype) {
  struct words words = {0};
  if (displacement == MPI_DISPLACEMENT_CURRENT) PMPI_File_get_byte_offset(file, 0, &displacement);
  remember(&etype_sizes, number, size_of(1, etype));
  describe_type(&words, filetype);
  unhang_emit_with_data(file_event(NOTE_VIEW, 0, number, displacement, 0), words.at, words.failed ? 0 : words.count * sizeof *words.at);
  free(words.at);
}
