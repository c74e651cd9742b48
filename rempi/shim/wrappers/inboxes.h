/* The messages that the shim has set aside, in one queue for each communicator and sender. A queue holds the
 * oldest of what its sender sent, whatever their tags, so a receive that looks here first overtakes nothing.
 * All of this belongs to whoever is inside the gate. */
#pragma once
#include "../rank.h"
#include "../tables.h"
#include "arrivals.h"
#include "comms.h"
#include "gate.h"
#include "library.h"

struct queue {
  struct arrival *oldest, *newest;
};

struct inbox {
  struct inbox *next;
  MPI_Comm comm;
  uint32_t number;
  bool closed; /* its communicator is freed, though a persistent request may still receive */
  int senders, last_sender;
  struct queue *queues; /* NULL until a message is set aside */
  uint64_t count;
  int64_t credit; /* see clear_the_way */
};

static struct {
  struct map by_comm;
  struct inbox *first;
  int count;
  uint64_t messages;
  int handles; /* the messages that are not copies */
} inboxes;

/* Messages that the program never received. Their handles cannot be given back without completing their sends. */
static void discard_messages(struct inbox *inbox) {
  for (int sender = 0; sender < inbox->senders; sender++) {
    for (struct arrival *arrival = inbox->queues[sender].oldest, *next; arrival; arrival = next) {
      next = arrival->next;
      free_arrival(arrival);
    }
  }
  free(inbox->queues);
  inboxes.messages -= inbox->count;
}

SLOW struct inbox *new_inbox(MPI_Comm comm) {
  struct inbox *inbox = calloc(1, sizeof *inbox);
  if (!inbox || !map_put(&inboxes.by_comm, KEY(comm), (uintptr_t)inbox)) {
    free(inbox);
    return NULL;
  }
  inbox->next = inboxes.first;
  inboxes.first = inbox;
  inboxes.count++;
  return inbox;
}

/* NULL for a communicator that the shim does not know. */
static struct inbox *inbox_of(MPI_Comm comm) {
  struct inbox *inbox = (struct inbox *)map_get(&inboxes.by_comm, KEY(comm));
  if (inbox && !inbox->closed) return inbox;
  uint32_t number = lookup(&comms, KEY(comm));
  bool is_new_comm = number && (!inbox || inbox->number != number);
  if (!is_new_comm) return inbox;
  if (!inbox) inbox = new_inbox(comm);
  if (!inbox) return NULL;
  discard_messages(inbox);
  *inbox = (struct inbox){.next = inbox->next, .comm = comm, .number = number};
  return inbox;
}

/* Before a communicator is freed. */
static void close_inbox(MPI_Comm comm) {
  enter_gate();
  struct inbox *inbox = inbox_of(comm);
  if (inbox) inbox->closed = true;
  leave_gate();
}

static bool has_queues(struct inbox *inbox) {
  if (inbox->queues) return true;
  int senders = 0;
  if (is_inter(inbox->comm)) PMPI_Comm_remote_size(inbox->comm, &senders);
  else PMPI_Comm_size(inbox->comm, &senders);
  inbox->queues = calloc(senders, sizeof *inbox->queues);
  if (inbox->queues) inbox->senders = senders;
  return inbox->queues;
}

/* Moves the communicator's oldest message from the library to the inbox. It returns NULL if there is none, or no room. */
static struct arrival *set_aside(struct inbox *inbox) {
  /* Each handle takes one of MPICH's 262,144 requests, which the program needs too. */
  enum { MANY_HANDLES = 1 << 14, MOST_HANDLES = 1 << 16 };
  if (inbox->closed || inboxes.handles >= MOST_HANDLES || !has_queues(inbox)) return NULL;
  struct arrival *arrival = malloc(sizeof *arrival);
  if (!arrival) return NULL;
  *arrival = (struct arrival){0};
  int found = 0;
  library.Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, inbox->comm, &found, &arrival->handle, &arrival->status);
  if (!found) {
    free(arrival);
    return NULL;
  }
  PMPI_Get_count(&arrival->status, MPI_PACKED, &arrival->bytes);
  struct queue *queue = &inbox->queues[arrival->status.MPI_SOURCE];
  /* A copy completes its send, which a synchronous one must not do yet. A sender that has sent again is past any MPI_Ssend. */
  bool copies_previous = inboxes.handles >= MANY_HANDLES && queue->newest && rank.shared->may_copy;
  if (copies_previous && make_copy(queue->newest)) inboxes.handles--;
  if (queue->newest) queue->newest->next = arrival;
  else queue->oldest = arrival;
  queue->newest = arrival;
  inbox->count++;
  inboxes.messages++;
  inboxes.handles++;
  return arrival;
}

static bool has_tag(const struct arrival *arrival, int tag) { return tag == MPI_ANY_TAG || tag == arrival->status.MPI_TAG; }

static struct arrival *find_from(struct inbox *inbox, int sender, int tag) {
  struct arrival *arrival = sender >= 0 && sender < inbox->senders ? inbox->queues[sender].oldest : NULL;
  while (arrival && !has_tag(arrival, tag)) arrival = arrival->next;
  return arrival;
}

static struct arrival *find_in_inbox(struct inbox *inbox, int source, int tag) {
  if (!inbox->count) return NULL;
  if (source != MPI_ANY_SOURCE) return find_from(inbox, source, tag);
  for (int i = 0; i < inbox->senders; i++) {
    int sender = (inbox->last_sender + i) % inbox->senders;
    struct arrival *arrival = find_from(inbox, sender, tag);
    if (!arrival) continue;
    inbox->last_sender = sender;
    return arrival;
  }
  return NULL;
}

static void take_from_inbox(struct inbox *inbox, struct arrival *arrival) {
  struct queue *queue = &inbox->queues[arrival->status.MPI_SOURCE];
  struct arrival *previous = NULL;
  for (struct arrival *each = queue->oldest; each != arrival; each = each->next) previous = each;
  if (previous) previous->next = arrival->next;
  else queue->oldest = arrival->next;
  if (queue->newest == arrival) queue->newest = previous;
  inbox->count--;
  inboxes.messages--;
  if (!arrival->copy) inboxes.handles--;
}
