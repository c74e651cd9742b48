/* Under MPI_THREAD_MULTIPLE, the gate makes a nonblocking MPI call and its bookkeeping
 * one step for other threads. It is a lock that a thread may take again. */
#pragma once
#include "../rank.h"
#include "state.h"

static int gate;

HOT void enter_gate(void) {
  if (likely(!concurrent())) return;
  self.gate_depth++;
  if (self.gate_depth == 1) spin_lock(&gate);
}

HOT void leave_gate(void) {
  if (likely(!self.gate_depth)) return;
  self.gate_depth--;
  if (!self.gate_depth) store(gate, 0);
}
