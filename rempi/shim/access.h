/* What EVENT_ACCESS says. rempi/accesses.go mirrors this file, and a test compares the two.
 *
 * call: the note; site: its origin; peer: a descriptor, or else comm: an MPI file; back: an offset; bytes: a length. */
#pragma once
#include "rank.h"

enum access_note {
  NOTE_ORIGIN, /* site: its number; comm: its native site; poster: its Python site; tag: the MPI call. Data: the function */
  NOTE_FILE,   /* the descriptor or MPI file is now this one. Data: struct file_identity, then the path */
  NOTE_OPEN,
  NOTE_CLOSE,
  NOTE_SYNC,
  NOTE_READ, /* for an MPI file the offset counts the view's bytes */
  NOTE_WRITE,
  NOTE_TRUNCATE,
  NOTE_UNSEEN, /* accesses follow that cannot be traced */
  NOTE_PUT,    /* the origin adds to a stream's buffer, in which that many bytes wait already */
  NOTE_FLUSH,  /* a write of bytes that were put */
  NOTE_FILL,   /* a stream reads ahead */
  NOTE_GET,    /* the program takes bytes from a stream */
  NOTE_VIEW,   /* the offset is its displacement. Data: the file type, as in internal/access */
  NOTE_ATOMIC, /* the length is 1 or 0 */
  NOTE_SEEK,   /* of the shared pointer */
  NOTE_FINISH, /* a split collective ends */
};

/* The flags up to ACCESS_RELATIVE are those of internal/access. */
enum access_flag {
  ACCESS_NONBLOCKING = 1,
  ACCESS_SHARED = 2,   /* at the shared pointer */
  ACCESS_ORDERED = 4,  /* likewise, in the order of ranks */
  ACCESS_RELATIVE = 8, /* a seek from where the pointer is */
  ACCESS_SPLIT = 16,   /* NOTE_FINISH follows */
  ACCESS_EMPTIES = 32, /* a flush that leaves nothing in the buffer */
};

struct file_identity {
  uint64_t filesystem, device, inode;
  uint64_t handle, birth; /* either tells the files apart that had one inode in turn; 0 if unknown */
};

/* Numbers a function together with the frames that called it, or returns 0 if MPI did.
 * A caller that is given is taken alone, if it is the program's own. */
EXPORT uint32_t unhang_access_origin(const char *function, uint16_t mpi_call, void *caller);
/* Sends NOTE_FILE, unless the descriptor is no regular file or one of the system's. */
EXPORT bool unhang_identify_file(int descriptor, bool read_only, struct event owner);
EXPORT bool unhang_attach_if_rank(void);

HOT struct event access_event(enum access_note note, uint32_t origin, int64_t offset, int64_t length) {
  return (struct event){.kind = EVENT_ACCESS, .call = note, .site = origin, .thread = self.identity, .bytes = length, .back = offset};
}
