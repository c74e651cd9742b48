#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "library.h"

enum colour { RED, GREEN = 5, BELOW = -3 };
struct grid {
  int nx, ny;
  struct { double dx; } spacing;
  union { int whole; unsigned char bytes[4]; };
  unsigned flag : 1;
  int small : 5;
  unsigned long wide : 40;
  struct grid *next;
  char label[8];
};
struct pair { long first; double second; };

int steps = 3;
static double tolerance = 1e-6;
int unused_global = 77;
__thread int per_thread = 8;
int shadowed = 1;

static inline __attribute__((always_inline)) int inlined(int twice) {
  int inner = twice + 1;
  return in_library(opaque(2)) + inner;
}

/* Its first argument is dead after the first call, and known only to the caller. */
__attribute__((noinline)) int passed(int given, struct pair both) {
  int kept = opaque(given) * 2 + opaque(both.second);
  return inlined(kept) + kept + (int)both.first;
}

__attribute__((noinline)) int kinds(int n, struct grid *p, const char *text) {
  static int calls;
  struct grid grid = {4, 5, {0.25}, {.whole = 258}, 1, -7, 1099511627775, p, "mesh"};
  enum colour colour = BELOW;
  bool done = true;
  char letter = 'a';
  uint8_t byte = 200;
  unsigned long long most = UINT64_MAX;
  __int128 huge = -((__int128)1 << 100);
  float third = 1.0f / 3;
  long double precise = -1.5L;
  double complex z = 1.5 - 2 * I;
  double bad = NAN, field[100], varying[n];
  int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
  char names[2][4] = {"ab", "cde"};
  struct pair pairs[2] = {{1, 0.5}, {2, 1.5}};
  double *heap = malloc(3 * sizeof *heap), *none = NULL, *wild = (double *)24;
  double *reserved = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int (*callback)(int) = opaque;
  int shadowed = 2, previous, unset;
  for (int i = 0; i < 100; i++) field[i] = i == 50 ? NAN : i;
  for (int i = 0; i < n; i++) varying[i] = heap[i] = i + 0.5;
  calls += ++steps + ++per_thread;
  tolerance *= opaque(2);
  void *escapes[] = {&grid, &colour, &done, &letter, &byte, &most, &huge, &third, &precise, &z, &bad, field, varying,
                     table, names, pairs, &heap, &none, &wild, &reserved, &callback, &calls, &tolerance};
  escape(escapes);
  {
    int shadowed = 3;
    for (int round = opaque(0); round < n; round++) {
      if (round > 0) steps += passed(41, (struct pair){opaque(7), 0.5}) + previous;
      previous = shadowed;
    }
  }
  int later = opaque(shadowed);
  unset = opaque(later);
  return unset + *text;
}

int main(int argc, char **argv) {
  struct grid outer = {.nx = 11, .label = {'f', 'u', 'l', 'l', 'f', 'u', 'l', 'l'}};
  outer.next = &outer;
  shared_count = 40;
  never_used_here = 9;
  int result = kinds(opaque(3), &outer, "say \"hi\"\033");
  return result + argc + !argv;
}
