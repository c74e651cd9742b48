#include "preload.h"

#define OPEN_MPIS(name) find_definition(name)
#include "../forwarding.h"
