/* Maps that the threads of a rank share. */
#pragma once
#include "rank.h"

/* Returns 0 for a key that has no value. */
HOT uint64_t lookup(struct map *map, uint64_t key) {
  lock();
  uint64_t value = map_get(map, key);
  unlock();
  return value;
}

/* For what the record depends on: when memory has run out, recording ends. The value 0 removes the key. */
static UNUSED void remember(struct map *map, uint64_t key, uint64_t value) {
  lock();
  if (!value) map_remove(map, key);
  else if (!map_put(map, key, value)) rank.recording = false;
  unlock();
}

/* For what can be found out again. It returns the value. */
static inline uint64_t cache(struct map *map, uint64_t key, uint64_t value) {
  lock();
  map_put(map, key, value);
  unlock();
  return value;
}
