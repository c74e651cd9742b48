/* Recognizes a stack that was unwound before, by the words that decided its unwinding. That takes
 * under a nanosecond a frame. Each word is read only once those before it have shown that it is on the stack. */
#pragma once
#include "../rank.h"
#include "unwinding.h"

struct stack_word {
  const uintptr_t *slot;
  uintptr_t value;
};

struct known_stack {
  uint32_t site;
  uint16_t count;
  bool ends_in_python; /* the path goes on in the interpreter's frames */
  struct stack_word words[]; /* innermost first */
};

enum { MOST_STACK_WORDS = 4096, STACK_ROOM = 2 << 20 /* bytes */ };

/* A stack is listed under its start, or under the word in which it differs from one that is listed. */
static struct {
  struct map listed;
  size_t used;
  _Alignas(16) char room[STACK_ROOM];
} stacks;

/* With the lock held. Where it returns NULL, key says where to list the stack. */
static inline READS_FRAMES const struct known_stack *recognize_stack(uint64_t *key) {
  unsigned same = 0;
  for (;;) {
    const struct known_stack *stack = (const struct known_stack *)map_get(&stacks.listed, *key);
    if (!stack) return NULL;
    while (same < stack->count && *stack->words[same].slot == stack->words[same].value) same++;
    if (same >= stack->count) return stack;
    *key = mix(mix(*key, same), *stack->words[same].slot);
  }
}

/* With the lock held. When the room is used up, all stacks are forgotten. */
static void remember_stack(uint64_t start, const struct known_stack *stack) {
  size_t size = sizeof *stack + stack->count * sizeof *stack->words;
  if (stacks.used + size > STACK_ROOM) {
    map_clear(&stacks.listed);
    stacks.used = 0;
  }
  uint64_t key = start;
  if (recognize_stack(&key)) return;
  void *copy = memcpy(stacks.room + stacks.used, stack, size);
  if (map_put(&stacks.listed, key, (uintptr_t)copy)) stacks.used += size;
}
