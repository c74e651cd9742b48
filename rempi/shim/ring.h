/* Writes events and choices to the agent. Every MPI call comes through here. */
#pragma once
#include "rank.h"

enum { MOST_ARGUMENTS = 10 };

/* Those of a call that have no field in an event. They travel only when a shape is defined. */
struct arguments {
  uint64_t hash;
  int count;
  struct argument list[MOST_ARGUMENTS];
};

/* An event as the words that it has in memory. */
struct packed_event {
  uint64_t what, owner, envelope, bytes, back, count, arguments, ending, poster;
};

/* An event that the agent knows by its number. */
struct shape {
  struct packed_event event;
  struct shape *successor; /* the one that followed it last time */
  uint32_t number;
  uint32_t stamps_due; /* so many of its next events get a time stamp in any case */
};

/* These need the lock. */
EXPORT bool unhang_make_room(void);
EXPORT struct shape *unhang_find_shape(const struct packed_event *event, const struct arguments *arguments);
EXPORT void unhang_write_timed(struct shape *shape);
EXPORT void unhang_write_note(const struct event *event);

INLINE bool has_room(void) { return likely(rank.head < rank.room) || unhang_make_room(); }

INLINE uint32_t record_header(enum record_kind kind, uint32_t number) { return (uint32_t)kind << RECORD_SHIFT | number; }

/* The agent sees a record whole or not at all. */
INLINE void write_words(const uint32_t *words, unsigned count) {
  struct shared *shared = rank.shared;
  uint64_t head = rank.head;
  for (unsigned i = 0; i < count; i++) shared->ring[(head + i) % RING_WORDS] = words[i];
  rank.head = head + count;
  store(shared->head, head + count);
}

/* By shifts, so that the event stays in registers. Reading as words what was just stored as fields stalls the processor. */
INLINE struct packed_event pack_event(struct event e) {
  _Static_assert(sizeof e == sizeof(struct packed_event) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the agent reads a struct event");
  return (struct packed_event){
      .what = e.kind | e.flags << 8 | (uint64_t)e.call << 16 | (uint64_t)e.site << 32,
      .owner = e.comm | (uint64_t)e.thread << 32,
      .envelope = (uint32_t)e.peer | (uint64_t)e.tag << 32,
      .bytes = e.bytes,
      .back = e.back,
      .count = e.count,
      .arguments = e.arguments,
      .ending = e.via | e.error << 16 | (uint64_t)e.effect << 24 | (uint64_t)e.posting << 32,
      .poster = e.poster,
  };
}

INLINE bool is_same_event(const struct packed_event *known, struct packed_event e) {
  return known->what == e.what && known->owner == e.owner && known->envelope == e.envelope && known->bytes == e.bytes && known->back == e.back &&
         known->count == e.count && known->arguments == e.arguments && known->ending == e.ending && known->poster == e.poster;
}

/* Adds an event to the journal, with the lock held. Its arguments may be NULL. */
INLINE void journal_locked(struct event event, const struct arguments *arguments) {
  event.arguments = arguments ? arguments->hash : 0;
  struct shape *shape = rank.latest->successor;
  struct packed_event packed = pack_event(event);
  if (unlikely(!is_same_event(&shape->event, packed))) {
    struct packed_event copy = packed;
    shape = unhang_find_shape(&copy, arguments);
  }
  rank.latest = shape;
  if (!has_room()) return;
  /* If the agent has looked in meanwhile, this event may have been long in coming. */
  bool needs_stamp = !rank.untimed || shape->stamps_due || rank.heartbeat != load(rank.shared->heartbeat);
  if (needs_stamp) {
    unhang_write_timed(shape);
    return;
  }
  rank.untimed--;
  write_words(&shape->number, 1);
}

HOT void emit_note(struct event event) { unhang_emit_with_data(event, NULL, 0); }

HOT void record_choice(enum lane_kind lane, struct choice choice) {
  uint32_t words[] = {record_header(RECORD_CHOICE, lane), self.identity, choice.value, (uint64_t)choice.value >> 32, choice.a, choice.b};
  lock();
  if (has_room()) write_words(words, sizeof words / sizeof *words);
  unlock();
}
