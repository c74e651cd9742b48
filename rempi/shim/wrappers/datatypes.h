/* The size and signature of each datatype that the program uses, kept until it frees the type. */
#pragma once
#include "../rank.h"
#include "../ring.h"
#include "../tables.h"
#include "arguments.h"
#include "library.h"
#include "signatures.h"

struct datatype {
  MPI_Count size;
  char *signature;
  struct arguments arguments; /* of a call that has only this type to tell */
};

static struct map datatypes;
static const struct datatype no_datatype;

SLOW const struct datatype *describe_datatype(MPI_Datatype type) {
  MPI_Count size;
  if (!type || type == MPI_DATATYPE_NULL || PMPI_Type_size_x(type, &size)) return &no_datatype;
  int saved = errno;
  struct datatype *described = malloc(sizeof *described);
  if (!described) {
    rank.recording = false;
    return &no_datatype;
  }
  described->size = size;
  described->signature = signature_of(type, size);
  add_text(no_arguments(&described->arguments), ARGUMENT_TYPE, described->signature);
  remember(&datatypes, KEY(type), (uintptr_t)described);
  errno = saved;
  return described;
}

/* A type that has nothing to describe is not looked at, since programs pass anything there. */
INLINE const struct datatype *datatype_of(MPI_Count count, MPI_Datatype type) {
  if (unlikely(count <= 0)) return &no_datatype;
  const struct datatype *known = (const struct datatype *)lookup(&datatypes, KEY(type));
  return likely(known) ? known : describe_datatype(type);
}

HOT int64_t size_of(MPI_Count count, MPI_Datatype type) { return count * datatype_of(count, type)->size; }

HOT void add_type(struct arguments *arguments, enum argument_field field, MPI_Count count, MPI_Datatype type) {
  const struct arguments *alone = &datatype_of(count, type)->arguments;
  if (!alone->count) return;
  struct argument signature = alone->list[0];
  signature.field = field;
  add_argument(arguments, signature, alone->hash);
}

/* Another type may get the handle next. The description stays for a while, since a type
 * can have two equal handles, and another thread may be making a call with the other. */
static void forget_datatype(MPI_Datatype type) {
  enum { KEPT = 256 };
  static struct datatype *forgotten[KEPT];
  static unsigned count;
  lock();
  struct datatype *latest = (struct datatype *)map_get(&datatypes, KEY(type));
  struct datatype *oldest = NULL;
  if (latest) {
    map_remove(&datatypes, KEY(type));
    oldest = forgotten[count % KEPT];
    forgotten[count++ % KEPT] = latest;
  }
  unlock();
  if (oldest) free(oldest->signature);
  free(oldest);
}
