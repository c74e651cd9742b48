/* Traces MPI-IO for --trace-io. Offsets count the bytes of the view; the analysis turns them into places in the file. */
#include "../access.h"
#include "../rank.h"
#include "../tables.h"
#include "comms.h"
#include "datatypes.h"
#include "file_views.h"
#include "library.h"
#include "operation.h"

#include <fcntl.h>

static struct map etype_sizes; /* by the file's number, where they are not bytes */

HOT bool is_tracing(const struct operation *operation) { return rank.shared->trace_io && operation->comm; }

static int64_t in_bytes(uint32_t file, MPI_Offset etypes) { return etypes * (int64_t)(lookup(&etype_sizes, file) ?: 1); }

static struct event file_event(enum access_note note, uint8_t flags, uint32_t file, int64_t offset, int64_t length) {
  struct event event = access_event(note, 0, offset, length);
  event.flags = flags;
  event.comm = file;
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

static void trace_view(uint32_t number, MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype) {
  struct words words = {0};
  if (displacement == MPI_DISPLACEMENT_CURRENT) PMPI_File_get_byte_offset(file, 0, &displacement);
  remember(&etype_sizes, number, size_of(1, etype));
  describe_type(&words, filetype);
  unhang_emit_with_data(file_event(NOTE_VIEW, 0, number, displacement, 0), words.at, words.failed ? 0 : words.count * sizeof *words.at);
  free(words.at);
}
