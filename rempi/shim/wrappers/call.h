/* How a call and its operations reach the journal. */
#pragma once

SLOW void delay_call(struct call *call);

HOT uint32_t site_of(struct call *call) { return likely(call->site) ? call->site : (call->site = unhang_site(call->caller)); }

/* An attribute's destructor that ends in an MPI call jumps to it, so that MPI seems to be the caller. */
SLOW bool runs_destructor(uint16_t name) {
  return self.depth && (self.inside == CALL_Finalize || self.inside == CALL_Comm_free) && name != CALL_Comm_free && name != self.inside;
}

/* Whether this is a call of the program's that is to be recorded. */
HOT bool begin_call(struct call *call, uint16_t name, void *caller) {
  if (unlikely(!rank.recording || self.foreign)) return false;
  uint64_t known = known_caller(caller);
  enum origin origin = likely(known) ? known & ((1 << ORIGIN_BITS) - 1) : unhang_origin(caller);
  if (unlikely(origin == FROM_MPI) && !runs_destructor(name)) return false;
  if (unlikely(!self.slot) && !unhang_take_slot()) return false;
  *call = (struct call){.name = name, .outer = self.inside, .gate_depth = self.gate_depth, .caller = caller, .earlier_calls = self.calls};
  if (likely(origin != FROM_BINDING)) call->site = known >> ORIGIN_BITS;
  self.depth++;
  self.inside = name;
  /* Finding a Python line takes the interpreter's lock, which must not happen inside the gate. */
  if (unlikely(concurrent())) site_of(call);
  if (unlikely(rank.shared->delays.active)) delay_call(call);
  return true;
}

/* Also runs when an error handler throws a C++ exception through the wrapper. */
HOT void end_call(struct call **ended) {
  struct call *call = *ended;
  while (unlikely(self.gate_depth > call->gate_depth)) leave_gate();
  if (call->open) {
    lock();
    emit_locked((struct event){.kind = EVENT_LEAVE, .flags = FLAG_RETURNS, .call = call->name, .thread = self.identity, .ticks = ticks()});
    unlock();
  }
  if (unlikely(rank.replaying) && call->last_receive) stop_if_asked(call->last_receive);
  self.inside = call->outer;
  self.depth--;
}

HOT void begin_operation(struct call *call, struct operation *operation, enum event_kind kind, uint8_t flags) {
  uint32_t site = site_of(call);
  bool receives = operation->role >= ROLE_RECEIVE && operation->role <= ROLE_MATCHED_PROBE && !operation->no_status;
  operation->poster = self.identity;
  operation->posting = receives ? ++self.postings : 0;
  operation->matched = operation->cancelling = false;
  lock();
  operation->number = ++mpi.operations;
  emit_locked((struct event){kind, operation->flags | flags, operation->name, site, operation->comm, self.identity, operation->peer, operation->tag,
                             operation->bytes, operation->refers_to ? mpi.operations - operation->refers_to + 1 : 0, ticks(),
                             operation->posting, self.identity, operation->undecided && !(flags & FLAG_FAILED)});
  if (kind == EVENT_ENTER) store(mpi.calls, mpi.calls + 1);
  unlock();
  if (kind != EVENT_ENTER) return;
  self.calls++;
  call->open = !(flags & FLAG_RETURNS);
}

/* For a call that is no operation worth completing. */
HOT void enter_call(struct call *call, uint32_t comm, uint64_t refers_to, uint8_t flags) {
  begin_operation(call, &(struct operation){.name = call->name, .comm = comm, .peer = PEER_NONE, .refers_to = refers_to}, EVENT_ENTER, flags);
  if (unlikely(mpi.first_held)) release_held();
}

HOT int64_t bytes_in(const MPI_Status *status) {
#ifdef OPEN_MPI
  return status->_ucount;
#else
  int bytes;
  MPI_Count large;
  PMPI_Get_count(status, MPI_BYTE, &bytes);
  if (likely(bytes != MPI_UNDEFINED)) return bytes;
  PMPI_Get_elements_x(status, MPI_BYTE, &large);
  return large;
#endif
}

/* A receive that was too small has taken its message all the same. */
SLOW bool is_failure(int error) {
  int class = MPI_SUCCESS;
  if (error) PMPI_Error_class(error, &class);
  return class != MPI_SUCCESS && class != MPI_ERR_TRUNCATE;
}

/* Reports a match or a completion. It returns the number of the receive, if one completed. */
HOT uint64_t report(struct operation *operation, enum event_kind kind, const MPI_Status *status, uint8_t flags) {
  struct event event = {kind, operation->flags | flags, operation->name, 0, operation->comm, self.identity, operation->peer, operation->tag,
                        operation->bytes, .poster = operation->poster};
  if (unlikely(operation->cancelling) && status) {
    int cancelled;
    PMPI_Test_cancelled(status, &cancelled);
    if (cancelled) event.flags |= FLAG_CANCELLED;
  }
  bool message = operation->role >= ROLE_RECEIVE && operation->peer != PEER_NONE && !(event.flags & (FLAG_CANCELLED | FLAG_FAILED));
  if (message && status && !operation->no_status) {
    if (operation->flags & FLAG_ANY_SOURCE) event.peer = status->MPI_SOURCE;
    if (operation->flags & FLAG_ANY_TAG) event.tag = status->MPI_TAG;
    event.bytes = bytes_in(status);
  }
  bool first = !operation->matched;
  operation->matched = true;
  if (first && message && (operation->role == ROLE_RECEIVE || operation->role == ROLE_MATCHED_PROBE)) event.flags |= FLAG_TAKES;
  if (first && (operation->undecided || (event.flags & FLAG_CANCELLED))) event.posting = operation->posting;
  bool receive = kind == EVENT_DONE && message && !(flags & FLAG_IDLE) && (operation->role == ROLE_RECEIVE || operation->role == ROLE_MATCHED_RECEIVE);
  event.ticks = ticks();
  lock();
  event.back = mpi.operations - operation->number + 1;
  uint64_t number = receive ? ++mpi.receives : 0;
  emit_locked(event);
  unlock();
  if (unlikely(rank.replaying) && receive) take_preview(&operation->payload, event.bytes, number);
  if (unlikely(mpi.oldest_watched) && first && message) look_at_earlier(operation, event.peer, event.tag);
  return number;
}

HOT int finish(struct call *call, struct operation *operation, int error, const MPI_Status *status, uint8_t flags) {
  if (unlikely(error) && is_failure(error)) flags |= FLAG_FAILED;
  uint64_t receive = report(operation, EVENT_DONE, status, flags);
  if (receive) call->last_receive = receive;
  if (flags & FLAG_RETURNS) call->open = false;
  return error;
}

static void note_match(struct operation *operation, const MPI_Status *status) {
  if (!operation->matched && operation->role == ROLE_RECEIVE) report(operation, EVENT_MATCH, status, 0);
}
