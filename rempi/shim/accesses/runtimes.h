/* Finds the functions of a C++ or Fortran runtime that our wrappers hide. */
#pragma once
#include "../interpose.h"
#include "../rank.h"
#include "descriptors.h"

/* as_seen_from, remembered. A tail call hides the true caller; any copy of the runtime must then do. */
static void *runtime_function(void *caller, const char *name, const char *library) {
  static struct map known;
  static int busy;
  uint64_t key = mix(mix(0, (uintptr_t)caller), (uintptr_t)name);
  static __thread struct map_entry recent[64];
  struct map_entry *entry = &recent[key % 64];
  if (entry->key == key) return (void *)entry->value;
  spin_lock(&busy);
  void *found = (void *)map_get(&known, key), *handle;
  store(busy, 0);
  if (!found) QUIETLY {
      found = as_seen_from(caller, name);
      if (!found && (handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD))) found = dlsym(handle, name);
      spin_lock(&busy);
      if (found) map_put(&known, key, (uintptr_t)found);
      store(busy, 0);
    }
  *entry = (struct map_entry){key, (uintptr_t)found};
  return found;
}
