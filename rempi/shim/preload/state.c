/* The state of the rank and of its threads, which the shim's other libraries use too. */
#include "../rank.h"

struct rank_state unhang_rank;
__thread struct thread unhang_thread __attribute__((tls_model("initial-exec"))); /* else an auditor makes it dynamic */
