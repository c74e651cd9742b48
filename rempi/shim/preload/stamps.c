/* Decides which events get a time stamp. Reading the counter costs as much as the rest of an event, and the journal
 * counts in microseconds. So each microsecond earns one stamp, and while that lasts every event has one.
 * For the events between stamps, the agent shares out the time by how long each shape usually takes. */
#include "../rank.h"
#include "../ring.h"

enum {
  MOST_SAVED_STAMPS = 1 << 18,
  FEWEST_UNTIMED = 48,     /* in a row, once the stamps are used up */
  SLOW_MICROSECONDS = 4,   /* a shape that took this long is timed... */
  STAMPS_AFTER_SLOW = 256, /* ...so many more times */
};

static struct {
  uint64_t ticks;   /* of the last stamp */
  int64_t saved;    /* in ticks */
  uint32_t untimed; /* rank.untimed as the last stamp left it */
} stamps;

void unhang_write_timed(struct shape *shape) {
  int64_t microsecond = rank.shared->ticks_per_microsecond;
  int64_t most_saved = MOST_SAVED_STAMPS * microsecond;
  uint64_t now = ticks();
  int64_t elapsed = now - stamps.ticks < (uint64_t)most_saved ? (int64_t)(now - stamps.ticks) : most_saved;
  uint32_t skipped = stamps.untimed - rank.untimed;
  uint32_t words[] = {record_header(RECORD_TIMED_EVENT, shape->number), now, now >> 32};
  write_words(words, sizeof words / sizeof *words);

  if (elapsed > (skipped + 1) * SLOW_MICROSECONDS * microsecond) shape->stamps_due = STAMPS_AFTER_SLOW;
  else if (shape->stamps_due) shape->stamps_due--;
  stamps.saved += elapsed - microsecond;
  if (stamps.saved > most_saved) stamps.saved = most_saved;
  /* Two stamps in a row tell the agent how long a shape takes. The gaps vary, so that each shape of a loop has its turn. */
  if (stamps.saved < 0) {
    stamps.saved = 0;
    if (!skipped && !rank.untimed) rank.untimed = FEWEST_UNTIMED + mix(0, now) % 32;
  }
  stamps.untimed = rank.untimed;
  stamps.ticks = now;
  rank.heartbeat = load(rank.shared->heartbeat);
}
