/* Writes the events that say when an operation begins, which message it matches, and when it completes. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "call.h"
#include "errors.h"
#include "library.h"
#include "operation.h"
#include "previews.h"
#include "state.h"

/* The kind is EVENT_ENTER for a call of the program's, and EVENT_POST for an operation inside one. */
HOT void begin_operation(struct call *call, struct operation *operation, enum event_kind kind, uint8_t flags) {
  uint32_t site = site_of(call);
  bool seeks_message = operation->role >= ROLE_RECEIVE && operation->role <= ROLE_MATCHED_PROBE && !operation->no_status;
  operation->poster = self.identity;
  operation->posting = seeks_message ? ++self.postings : 0;
  operation->matched = false;
  operation->cancelling = false;
  bool undecided = operation->undecided && !(flags & FLAG_FAILED);
  lock();
  operation->number = ++mpi.operations;
  struct event event = {
      .kind = kind,
      .flags = operation->flags | flags,
      .call = operation->name,
      .site = site,
      .comm = operation->comm,
      .thread = self.identity,
      .peer = operation->peer,
      .tag = operation->tag,
      .bytes = operation->bytes,
      .back = operation->refers_to ? operations_ago(operation->refers_to) : 0,
      .count = operation->payload.count,
      .via = operation->via,
      .error = operation->error,
      .effect = !seeks_message ? 0 : undecided ? OPENS_UNDECIDED_MATCH : OPENS_MATCH,
  };
  journal_locked(event, operation->arguments);
  if (kind == EVENT_ENTER) store(mpi.calls, mpi.calls + 1);
  unlock();
  if (kind != EVENT_ENTER) return;
  self.calls++;
  call->number = operation->number;
  call->open = !(flags & FLAG_RETURNS);
}

HOT int64_t bytes_in(const MPI_Status *status) {
#ifdef OPEN_MPI
  return status->_ucount;
#else
  int bytes;
  MPI_Count large;
  PMPI_Get_count(status, MPI_BYTE, &bytes);
  if (likely(bytes != MPI_UNDEFINED)) return bytes;
  PMPI_Get_elements_x(status, MPI_BYTE, &large);
  return large;
#endif
}

struct outcome {
  uint64_t receive; /* its number, if a receive completed */
  bool new_match;   /* this is the first that the journal hears of the operation's message */
  int source, tag;  /* of that message */
};

/* How an operation has matched or completed. */
struct ending {
  enum event_kind kind; /* EVENT_MATCH or EVENT_DONE */
  const MPI_Status *status;
  uint8_t flags, error;
  const struct arguments *results; /* or NULL */
};

/* Counted back from the latest, an entry of the thread's own is the same in each round of a loop. */
INLINE void settle_match(struct event *event, const struct operation *operation) {
  bool is_own = operation->poster == self.identity;
  event->effect = is_own ? SETTLES_OWN_MATCH : SETTLES_OTHERS_MATCH;
  event->posting = is_own ? self.postings - operation->posting : operation->posting;
  event->poster = operation->poster;
}

HOT struct outcome journal_outcome(struct operation *operation, struct ending ending) {
  const MPI_Status *status = ending.status;
  struct event event = {
      .kind = ending.kind,
      .flags = operation->flags | ending.flags,
      .call = operation->name,
      .comm = operation->comm,
      .thread = self.identity,
      .peer = operation->peer,
      .tag = operation->tag,
      .bytes = operation->bytes,
      .via = operation->via,
      .error = ending.error,
  };
  if (unlikely(operation->cancelling) && status) {
    int cancelled;
    PMPI_Test_cancelled(status, &cancelled);
    if (cancelled) event.flags |= FLAG_CANCELLED;
  }
  bool has_message = operation->role >= ROLE_RECEIVE && operation->peer != PEER_NONE && !(event.flags & (FLAG_CANCELLED | FLAG_FAILED));
  if (has_message && status && !operation->no_status) {
    if (operation->flags & FLAG_ANY_SOURCE) event.peer = status->MPI_SOURCE;
    if (operation->flags & FLAG_ANY_TAG) event.tag = status->MPI_TAG;
    event.bytes = bytes_in(status);
  }
  bool first = !operation->matched;
  operation->matched = true;
  bool takes_message = operation->role == ROLE_RECEIVE || operation->role == ROLE_MATCHED_PROBE;
  if (first && has_message && takes_message) event.flags |= FLAG_TAKES;
  bool replay_needs_outcome = operation->undecided || (event.flags & FLAG_CANCELLED);
  if (first && replay_needs_outcome && operation->posting) settle_match(&event, operation);
  bool fills_buffer = operation->role == ROLE_RECEIVE || operation->role == ROLE_MATCHED_RECEIVE;
  bool completes_receive = ending.kind == EVENT_DONE && has_message && !(ending.flags & FLAG_IDLE) && fills_buffer;
  lock();
  event.back = operations_ago(operation->number);
  uint64_t receive = completes_receive ? ++mpi.receives : 0;
  journal_locked(event, ending.results);
  unlock();
  if (unlikely(rank.replaying) && completes_receive) take_preview(&operation->payload, event.bytes, receive);
  return (struct outcome){receive, first && has_message, event.peer, event.tag};
}

/* For a call that returns without having completed an operation. */
SLOW void journal_leave(const struct call *call) {
  struct event event = {.kind = EVENT_LEAVE, .flags = FLAG_RETURNS, .call = call->name, .thread = self.identity, .error = error_class(call->error)};
  lock();
  journal_locked(event, NULL);
  unlock();
}

/* Tells the agent that a call, or a poll that keeps failing, is waiting. */
SLOW void describe_wait(struct call *call, uint32_t comm, int peer, int tag, uint8_t flags) {
  uint32_t site = site_of(call);
  emit_note((struct event){
      .kind = EVENT_WAITING,
      .flags = flags | (call->open ? 0 : FLAG_RETURNS),
      .call = call->name,
      .site = site,
      .comm = comm,
      .thread = self.identity,
      .peer = peer,
      .tag = tag,
  });
}

/* After describe_wait: one of the operations that it waits for. */
static void describe_awaited(const struct operation *operation) {
  lock();
  unhang_write_note(&(struct event){.kind = EVENT_AWAITS, .thread = self.identity, .back = operations_ago(operation->number)});
  unlock();
}

/* Tells the agent that the replay cannot follow its record. */
SLOW void report_divergence(const char *how) {
  unhang_emit_with_data((struct event){.kind = EVENT_WARNING, .flags = FLAG_FAILED, .thread = self.identity}, how, strlen(how));
}
