/* Decides when messages are set aside.
 *
 * MPICH keeps all messages that nobody has asked for in one list. A receive from any source takes the first. In replay
 * it names its source, so the library walks past the messages of all senders that are further ahead than in the record,
 * and does so again for each receive. Once such a search is slow, the shim moves what it would walk past into the
 * inboxes. No sender waits for that, so a program that relies on buffering runs as before. */
#pragma once
#include "../rank.h"
#include "arrivals.h"
#include "inboxes.h"
#include "library.h"
#include "state.h"

/* In nanoseconds. A probe that finds nothing also makes progress, which takes time of its own. */
enum { SLOW_SEARCH = 1500, SLOW_FAILED_SEARCH = 20000 };

static struct {
  unsigned searches;
  int64_t next_check;
  int searches_to_sort; /* how many more set aside what is in their way */
} backlog;

static bool is_slow_to_find(int source, int tag, MPI_Comm comm) {
  enum { TRIES = 3 }; /* so that an interrupt or a cold cache does not decide */
  for (int i = 0; i < TRIES; i++) {
    int found = 0;
    int64_t start = unhang_now();
    library.Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
    if (unhang_now() - start < (found ? SLOW_SEARCH : SLOW_FAILED_SEARCH)) return false;
  }
  return true;
}

static bool finds_backlog(int source, int tag, MPI_Comm comm) {
  enum { SEARCHES_PER_CHECK = 8, BETWEEN_CHECKS = 1000000 }; /* nanoseconds */
  backlog.searches++;
  if (backlog.searches % SEARCHES_PER_CHECK || unhang_now() < backlog.next_check) return false;
  bool is_slow = is_slow_to_find(source, tag, comm);
  backlog.next_check = unhang_now() + BETWEEN_CHECKS;
  return is_slow;
}

/* The library's list is one for all communicators, and does not tell whose messages are in the way. So the others
 * share as much time as the slow search took. They take turns, since each may be in the way of the next. */
static void clear_the_way(const struct inbox *own, int64_t time) {
  for (struct inbox *inbox = inboxes.first; inbox; inbox = inbox->next)
    if (inbox != own) inbox->credit += time / (inboxes.count - 1);
  for (bool any_found = true; any_found;) {
    any_found = false;
    for (struct inbox *inbox = inboxes.first; inbox; inbox = inbox->next) {
      if (inbox == own || inbox->credit <= 0) continue;
      int64_t start = unhang_now();
      bool found = set_aside(inbox);
      inbox->credit -= unhang_now() - start;
      if (!found && inbox->credit > 0) inbox->credit = 0;
      any_found |= found;
    }
  }
}

static struct arrival *set_aside_next(struct inbox *inbox) {
  if (inboxes.count == 1) return set_aside(inbox);
  int64_t start = unhang_now();
  struct arrival *arrival = set_aside(inbox);
  int64_t time = unhang_now() - start;
  if (time >= SLOW_SEARCH) clear_the_way(inbox, time);
  return arrival;
}

/* Returns the message that a receive would take, or NULL if the library must be asked. Inside the gate. */
static struct arrival *find_arrival(struct inbox *inbox, int source, int tag) {
  enum { MANY_MESSAGES = 64, SEARCHES_TO_SORT = 1024, MOST_AT_ONCE = 1 << 20 };
  struct arrival *arrival = find_in_inbox(inbox, source, tag);
  bool names_source = source >= 0;
  if (arrival || !names_source || inbox->closed || record_ended()) return arrival;

  bool sorts = backlog.searches_to_sort > 0;
  if (sorts ? inboxes.messages >= MANY_MESSAGES : finds_backlog(source, tag, inbox->comm)) backlog.searches_to_sort = SEARCHES_TO_SORT;
  if (!backlog.searches_to_sort) return NULL;
  backlog.searches_to_sort--;
  for (int i = 0; i < MOST_AT_ONCE && (arrival = set_aside_next(inbox)); i++)
    if (arrival->status.MPI_SOURCE == source && has_tag(arrival, tag)) return arrival;
  return NULL;
}
