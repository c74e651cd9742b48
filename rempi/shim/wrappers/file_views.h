/* Describes the datatype of a file view as a list of numbers, which internal/access decodes. */
#pragma once
#include "../rank.h"
#include "datatypes.h"
#include "library.h"
#include "type_contents.h"

struct words {
  int64_t *at;
  size_t count;
  bool failed;
};

static int64_t *more_words(struct words *words, size_t count) {
  if (words->failed) return NULL;
  int64_t *grown = realloc(words->at, (words->count + count) * sizeof *grown);
  words->failed = !grown;
  if (words->failed) return NULL;
  int64_t *added = grown + words->count;
  words->at = grown;
  words->count += count;
  return added;
}

/* The constructors, as internal/access numbers them. All others make a type that is taken to have no gaps. */
static int constructor_of(int combiner) {
  const int known[] = {MPI_COMBINER_NAMED,    MPI_COMBINER_DUP,           MPI_COMBINER_RESIZED,        MPI_COMBINER_CONTIGUOUS, MPI_COMBINER_VECTOR,
                       MPI_COMBINER_HVECTOR,  MPI_COMBINER_INDEXED,       MPI_COMBINER_HINDEXED,       MPI_COMBINER_INDEXED_BLOCK,
                       MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT,  MPI_COMBINER_SUBARRAY,       MPI_COMBINER_DARRAY};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (combiner == known[i]) return i;
  return 0;
}

/* Every distribution of a darray is a cyclic one with some size of block. */
static void resolve_block_sizes(int64_t *arguments) {
  int64_t dimensions = arguments[2];
  int64_t *sizes = arguments + 3;
  int64_t *distributions = sizes + dimensions;
  int64_t *blocks = distributions + dimensions;
  int64_t *processes = blocks + dimensions;
  for (int64_t i = 0; i < dimensions; i++) {
    if (distributions[i] == MPI_DISTRIBUTE_NONE) blocks[i] = sizes[i];
    else if (blocks[i] != MPI_DISTRIBUTE_DFLT_DARG) continue;
    else if (distributions[i] == MPI_DISTRIBUTE_BLOCK) blocks[i] = (sizes[i] + processes[i] - 1) / processes[i];
    else blocks[i] = 1;
  }
}

/* Puts the arguments in the order of the constructor's parameters, and replaces MPI's constants. */
static void describe_arguments(int64_t *to, struct envelope e, const int *integers, const MPI_Aint *addresses, const MPI_Count *counts) {
  int leading = e.combiner == MPI_COMBINER_SUBARRAY ? 1 : e.combiner == MPI_COMBINER_DARRAY ? 3 : 0;
  for (MPI_Count i = 0; i < e.integers; i++) to[i < leading ? i : i + e.counts] = integers[i];
  for (MPI_Count i = 0; i < e.counts; i++) to[leading + i] = counts[i];
  for (MPI_Count i = 0; i < e.addresses; i++) to[e.integers + e.counts + i] = addresses[i];
  if (leading) {
    int64_t *order = &to[e.integers + e.counts - 1];
    *order = *order == MPI_ORDER_FORTRAN;
  }
  if (e.combiner == MPI_COMBINER_DARRAY) resolve_block_sizes(to);
}

static void describe_type(struct words *words, MPI_Datatype type) {
  MPI_Count size, lower, extent, first, span;
  PMPI_Type_size_x(type, &size);
  PMPI_Type_get_extent_x(type, &lower, &extent);
  PMPI_Type_get_true_extent_x(type, &first, &span);
  struct envelope e = {0};
  ENVELOPE(type, e);
  bool has_gaps = size && size != span;
  int constructor = has_gaps ? constructor_of(e.combiner) : 0;
  if (!constructor) e = (struct envelope){0};
  int64_t arguments = e.integers + e.addresses + e.counts;
  int64_t header[] = {constructor, size, first, extent, arguments, e.types};
  int64_t *to = more_words(words, sizeof header / sizeof *header + arguments);
  if (!to) return;
  memcpy(to, header, sizeof header);
  if (!constructor) return;

  MPI_Count *counts = malloc(sizeof(MPI_Count) * (arguments + e.types));
  words->failed = !counts;
  if (words->failed) return;
  MPI_Aint *addresses = (MPI_Aint *)(counts + e.counts);
  MPI_Datatype *types = (MPI_Datatype *)(addresses + e.addresses);
  int *integers = (int *)(types + e.types);
  CONTENTS(type, e, integers, addresses, counts, types);
  describe_arguments(to + sizeof header / sizeof *header, e, integers, addresses, counts);
  for (MPI_Count i = 0; i < e.types; i++) {
    describe_type(words, types[i]);
    if (is_derived(types[i])) PMPI_Type_free(&types[i]);
  }
  free(counts);
}
