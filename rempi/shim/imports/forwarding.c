/* With --no-record, this is the only library in mpirun. */
#include "imports.h"

#define OPEN_MPIS(name) as_seen_from(__builtin_return_address(0), name)
#include "../forwarding.h"
