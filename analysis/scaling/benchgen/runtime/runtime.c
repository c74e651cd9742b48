/* The parts of a generated program that do not depend on its trace. A program
 * gets those that it uses; the line before each names what it defines. */

//: NOBODY ANYBODY
enum { ANYBODY = -(1 << 30) - 1, NOBODY = -(1 << 30) - 2 };

//: peer
static int peer(long number) { return number == ANYBODY ? MPI_ANY_SOURCE : number < ANYBODY ? MPI_PROC_NULL : (int)number; }

//: around
/* The rank at an offset from this one, round the end if need be. */
static int around(long offset, MPI_Comm comm) {
  int own, size, inter;
  if (offset <= ANYBODY) return peer(offset);
  MPI_Comm_rank(comm, &own), MPI_Comm_test_inter(comm, &inter);
  (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
  return (int)(((own + offset) % size + size) % size);
}

//: tag
static int tag(long number) { return number < 0 ? MPI_ANY_TAG : (int)number; }

//: AMONG
/* Whether this rank is in a box: its first rank, then a count and a stride for each dimension, the slowest first. */
#define AMONG(...) among((const int[]){__VA_ARGS__, 0})
static int among(const int *box) {
  int rest = rank - *box++;
  for (; *box; rest %= box[1], box += 2)
    if (rest < 0 || rest / box[1] >= box[0]) return 0;
  return rest == 0;
}

//: series next
/* Numbers in pieces, each a length, a step, a count, and that many values. A piece repeats its values up to its
 * length, and adds the step each time. A length of 0 ends the pieces, which then start again with the drift added. */
struct series { const long *pieces; long drift, at, index, offset; };
static long next(struct series *s) {
  const long *piece = s->pieces + s->at;
  long value = piece[3 + s->index % piece[2]] + s->index / piece[2] * piece[1] + s->offset;
  if (++s->index == piece[0]) s->index = 0, s->at += 3 + piece[2];
  if (!s->pieces[s->at]) s->at = 0, s->offset += s->drift;
  return value;
}

//: spend
/* Sleeps and then spins, and seldom reads the clock. What it misses by is made up the next time. */
static void spend(double microseconds) {
  static double late, spins_per_second = 1e8;
  double now = MPI_Wtime(), end = now + microseconds / 1e6 - late, sleep = end - now - 100e-6;
  if (sleep > 50e-6) nanosleep(&(struct timespec){(time_t)sleep, (long)((sleep - (time_t)sleep) * 1e9)}, NULL), now = MPI_Wtime();
  while (end - now > 0.5e-6) {
    double from = now, spins = (end - now) * spins_per_second + 16;
    for (volatile long left = (long)spins; left > 0;) left = left - 1;
    if ((now = MPI_Wtime()) > from) spins_per_second += (spins / (now - from) - spins_per_second) / 8;
  }
  late = now - end;
}

//: compute
static void compute(double microseconds) { spend(microseconds * COMPUTE_SCALE); }

//: histogram draw
/* Each bin is a share of the times and their mean. Draws visit equal parts of the whole, a stride apart. */
struct histogram { long parts, stride; double stagger, bins[4][2]; long drawn; };
static double draw(struct histogram *h) {
  double part = (h->drawn++ % h->parts * h->stride + (long)(h->stagger * h->parts * rank / RANKS)) % h->parts, from = 0, time = 0;
  for (int i = 0; i < 4; i++) {
    double to = from + h->bins[i][0] * h->parts, overlap = (to < part + 1 ? to : part + 1) - (from > part ? from : part);
    time += overlap > 0 ? overlap * h->bins[i][1] : 0, from = to;
  }
  return time;
}

//: out
static char *out;

//: slots
/* The open requests, oldest first. The slot after them is free. */
static struct slot { MPI_Request request; MPI_Message message; char *buffer; int *layout; } *slots;
static int open_requests;

//: inbox
static char *inbox(void) {
  struct slot *slot = &slots[open_requests];
  return slot->buffer ? slot->buffer : (slot->buffer = calloc(LARGEST, 1));
}

//: keep taken
static MPI_Request request, *taken;
static MPI_Message message;
static MPI_Status *statuses;
static void keep(void) {
  static int room = 1;
  slots[open_requests].request = request, slots[open_requests++].message = message;
  if (open_requests < room) return;
  slots = realloc(slots, 2 * room * sizeof *slots), memset(slots + room, 0, room * sizeof *slots), room *= 2;
  taken = realloc(taken, room * sizeof *taken), statuses = realloc(statuses, room * sizeof *statuses);
}

//: take
/* Moves open requests to taken: the oldest, or those at the places that a series gives. */
static int take(int count, struct series *places) {
  taken[0] = MPI_REQUEST_NULL, message = MPI_MESSAGE_NO_PROC;
  for (int n = 0; n < count; n++) {
    long place = places ? next(places) : 0;
    if (place < 0 || place >= open_requests) fputs("The trace waits for a request that is not open.\n", stderr), abort();
    struct slot *from = slots + place, slot = *from;
    memmove(from, from + 1, (slots + --open_requests - from) * sizeof slot);
    slots[open_requests] = slot, taken[n] = slot.request, message = slot.message;
  }
  return count;
}

//: lay_out
/* Sets the counts of an uneven collective from what each rank puts in, which goes whole or divided evenly. */
enum division { WHOLE, DIVIDED };
static int own_bytes, total_bytes, *sent, *sent_at, *got, *got_at;
static void lay_out(struct series *shares, enum division how, MPI_Comm comm) {
  int own, size, **layout = &slots[open_requests].layout;
  MPI_Comm_rank(comm, &own), MPI_Comm_size(comm, &size);
  sent = *layout ? *layout : (*layout = calloc(4 * RANKS, sizeof(int)));
  sent_at = sent + size, got = sent_at + size, got_at = got + size, total_bytes = 0;
  for (int i = 0; i < size; total_bytes += got[i++]) {
    int share = next(shares);
    got[i] = how == WHOLE ? share : share / size + (own < share % size), got_at[i] = total_bytes;
    if (i == own) own_bytes = share;
  }
  for (int i = 0, at = 0; i < size; at += sent[i++]) sent[i] = own_bytes / size + (i < own_bytes % size), sent_at[i] = at;
}

//: stay
static void stay(void) {
  for (;;) nanosleep(&(struct timespec){1, 0}, NULL);
}

//: made
static MPI_Comm made;

//: found
static int found;

//: chosen
static int chosen;
