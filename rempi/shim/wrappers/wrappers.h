/* The MPI wrappers, compiled against the job's own mpi.h as one translation
 * unit: the files of this directory, then the generated functions. */
#pragma once
#include "../rank.h"

#include <fcntl.h>
#include <limits.h>
#include <mpi.h>

#include "calls.h" /* generated: CALL_X, HAVE_X, and real.X, which leads past the wrappers */

#ifdef __clang__
#define UNOPTIMIZED __attribute__((optnone))
#else
#define UNOPTIMIZED __attribute__((optimize("O0")))
#endif

#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* Calls the large-count form only when the count needs it. */
#ifdef HAVE_Recv_c
#define COUNTED(name, buffer, count, ...) \
  ((count) == (int)(count) ? real.name(buffer, (int)(count), __VA_ARGS__) : real.name##_c(buffer, count, __VA_ARGS__))
#else
#define COUNTED(name, buffer, count, ...) real.name(buffer, (int)(count), __VA_ARGS__)
#endif

/* One call by the program, from its entry to its return. */
struct call {
  uint16_t name, outer;
  bool open; /* its entry is in the journal and its return is not */
  int gate_depth;
  uint32_t site;
  void *caller;
  uint64_t earlier_calls;
  uint64_t last_receive;
};

struct payload {
  void *buffer;
  MPI_Count count;
  MPI_Datatype type;
  bool owns_type;
};

enum role { ROLE_OTHER, ROLE_SEND, ROLE_RECEIVE, ROLE_PROBE, ROLE_MATCHED_PROBE, ROLE_MATCHED_RECEIVE };

/* Something that begins and later completes. Peer and tag are in the journal's terms. */
struct operation {
  uint64_t number, posting, refers_to;
  int64_t bytes;
  uint32_t comm, poster;
  int peer, tag;
  uint16_t name;
  uint8_t role, flags;
  bool undecided; /* replay needs to be told its outcome */
  bool matched;   /* the journal has its match */
  bool cancelling;
  bool no_status; /* MPI reports nothing about its message */
  struct payload payload;
};

struct request {
  struct operation operation;
  MPI_Request handle;
  MPI_Comm comm;
  bool persistent, active, ready;
  bool opaque;    /* asking for its status has side effects, or never advances it */
  bool abandoned; /* the program freed it before its match was known */
  bool watched;   /* in the list of wildcards whose match is unknown */
  bool held, replaced;
  bool doomed;          /* held until the program cancels it */
  MPI_Request stand_in; /* when replaced: the receive that is really posted */
  bool keeps_status;
  MPI_Status status;
  struct contents *contents; /* of a collective, with checksums */
  struct request *same_handle, *last_with_handle;
  struct request *previous, *next, *next_held;
};

static struct {
  int users; /* MPI_Init and open sessions */
  bool many_threads, user_handlers, has_stand_ins;
  uint64_t operations, calls, receives, turns;
  MPI_Group world;
  uint32_t world_number;
  MPI_Comm alone;   /* of this rank only */
  MPI_Comm polled;  /* with other ranks: MPICH makes no progress for a probe on one without */
  struct turnstile *turnstiles;
  struct request *oldest_watched, *newest_watched, *first_held;
} mpi;

enum verdict { RUN_FREE, MUST_FAIL, MUST_SUCCEED };
enum { UNUSED_TAG = 32767 };

/* When a call that has waited for a while should next look around. */
struct vigil {
  unsigned spins;
  int64_t due;
};

static uint32_t define_comm(struct call *call, MPI_Comm comm, uint32_t parent, int tag);
static bool comm_lives(MPI_Comm comm, uint32_t number);
static void release_held(void);
static void stop_if_asked(uint64_t last_receive);
static void take_preview(const struct payload *payload, int64_t bytes, uint64_t receive);
static void look_at_earlier(const struct operation *operation, int source, int tag);
static void look_at_wildcards(void);
static void note_match(struct operation *operation, const MPI_Status *status);
static void record_checksum(const struct operation *operation);
static void sum_input(struct contents *contents);
static void record_input(const struct operation *operation, const struct contents *contents);
static void record_result(const struct operation *operation, const struct contents *contents);
static void drop_contents(struct contents *contents);
static void keep_type(struct payload *payload);
static void drop_type(struct payload *payload);
static void drive_progress(void);

/* Threads may be inside MPI at once, so the order in which they post matters. */
HOT bool concurrent(void) { return rank.threaded && mpi.many_threads; }

/* Blocking calls must poll, so as to see a wildcard match meanwhile or to let other threads post. */
HOT bool must_poll(void) { return mpi.oldest_watched || concurrent(); }

HOT bool record_ended(void) {
  return !rank.replaying || (load(mpi.calls) >= rank.shared->recorded_calls && load(mpi.turns) >= rank.shared->recorded_turns);
}

HOT int journal_peer(int peer) { return peer == MPI_ANY_SOURCE ? PEER_ANY : peer < 0 ? PEER_NONE : peer; }
HOT int journal_tag(int tag) { return tag == MPI_ANY_TAG ? TAG_ANY : tag; }
HOT int posted_source(const struct operation *receive) { return receive->peer == PEER_ANY ? MPI_ANY_SOURCE : receive->peer; }
HOT int posted_tag(const struct operation *receive) { return receive->tag == TAG_ANY ? MPI_ANY_TAG : receive->tag; }
HOT bool is_wildcard(const struct operation *operation) { return operation->flags & (FLAG_ANY_SOURCE | FLAG_ANY_TAG); }

HOT int64_t size_of(MPI_Count count, MPI_Datatype type) {
  MPI_Count size = type == MPI_BYTE || type == MPI_CHAR ? 1 : type == MPI_DOUBLE ? sizeof(double) : type == MPI_INT ? sizeof(int) : 0;
  if (!size && count > 0 && type != MPI_DATATYPE_NULL && type) PMPI_Type_size_x(type, &size);
  return count > 0 ? count * size : 0;
}

HOT bool look_is_due(struct vigil *vigil) {
  enum { FIRST_LOOK = 2000000, NEXT_LOOKS = 100000000 };
  if (++vigil->spins % 16) return false;
  int64_t now = unhang_now();
  if (!vigil->due) vigil->due = now + FIRST_LOOK;
  if (now < vigil->due) return false;
  vigil->due = now + NEXT_LOOKS;
  return true;
}

#include "turns.h"

#include "call.h"
#include "comms.h"
#include "requests.h"
