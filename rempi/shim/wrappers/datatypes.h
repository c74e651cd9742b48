/* The size of a datatype, and what it is made of. */
#pragma once
#include "../rank.h"
#include "library.h"

HOT int64_t size_of(MPI_Count count, MPI_Datatype type) {
  MPI_Count size = type == MPI_BYTE || type == MPI_CHAR ? 1
                   : type == MPI_DOUBLE                 ? sizeof(double)
                   : type == MPI_INT                    ? sizeof(int)
                                                        : 0;
  if (count <= 0) return 0;
  if (!size && type != MPI_DATATYPE_NULL && type) PMPI_Type_size_x(type, &size);
  return count * size;
}

#ifdef HAVE_Recv_c
typedef MPI_Count envelope_count;
#define ENVELOPE(type, n) PMPI_Type_get_envelope_c(type, &n.integers, &n.addresses, &n.counts, &n.types, &n.combiner)
#define CONTENTS(type, n, integers, addresses, counts, types) \
  PMPI_Type_get_contents_c(type, n.integers, n.addresses, n.counts, n.types, integers, addresses, counts, types)
#else
typedef int envelope_count;
#define ENVELOPE(type, n) PMPI_Type_get_envelope(type, &n.integers, &n.addresses, &n.types, &n.combiner)
#define CONTENTS(type, n, integers, addresses, counts, types) \
  PMPI_Type_get_contents(type, n.integers, n.addresses, n.types, integers, addresses, types)
#endif

struct envelope {
  envelope_count integers, addresses, counts, types;
  int combiner;
};

static bool is_derived(MPI_Datatype type) {
  struct envelope n = {0};
  ENVELOPE(type, n);
  return n.types > 0;
}

/* The one predefined type that a type is made of, or else MPI_BYTE. */
static MPI_Datatype element_of(MPI_Datatype type) {
  struct envelope n = {0};
  ENVELOPE(type, n);
  if (!n.types) return type;
  MPI_Aint *addresses = malloc(sizeof(MPI_Count) * (n.integers + n.addresses + n.counts + n.types));
  if (!addresses) return MPI_BYTE;
  MPI_Count *counts = (MPI_Count *)(addresses + n.addresses);
  MPI_Datatype *types = (MPI_Datatype *)(counts + n.counts);
  int *integers = (int *)(types + n.types);
  CONTENTS(type, n, integers, addresses, counts, types);
  MPI_Datatype element = MPI_BYTE;
  for (int i = 0; i < n.types; i++) {
    MPI_Datatype part = element_of(types[i]);
    element = i == 0 || part == element ? part : MPI_BYTE;
    if (is_derived(types[i])) PMPI_Type_free(&types[i]);
  }
  free(addresses);
  return element;
}
