/* Right and wrong ways for three ranks to share files. Each case has a file of its own, named after it.
 * The first word of a name says which models the case satisfies; see the test. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "observe.h"

#define MUST(call) ((call) < 0 ? perror(#call), abort() : (void)0)
static char data[20000];
static const char *name;
static int file;
static MPI_File handle;

static void barrier(void) { MPI_Barrier(WORLD); }
static void reopen(int flags) { close(file), MUST(file = open(name, O_RDWR | flags)); }
static void put(int by) { if (rank == by) MUST(pwrite(file, data, 100, 1000)); /* the write */ }
static void get(int by) { if (rank == by) MUST(pread(file, data, 100, 1050)); /* the read */ }

/* What orders, and what does not. */
static void none_by_time(void) { put(0), usleep(rank * 20000), get(1); }
static void posix_barrier(void) { put(0), barrier(), get(1); }
static void posix_broadcast(void) { put(0), MPI_Bcast(data, 1, MPI_INT, 0, WORLD), get(1); }
static void none_against_broadcast(void) { put(1), MPI_Bcast(data, 1, MPI_INT, 0, WORLD), get(0); }
static void posix_reduce(void) { put(1), MPI_Reduce(data, data + 8, 1, MPI_INT, MPI_SUM, 0, WORLD), get(0); }
static void none_against_reduce(void) { put(0), MPI_Reduce(data, data + 8, 1, MPI_INT, MPI_SUM, 0, WORLD), get(1); }
static void gather_from(int sender) {
  int counts[3] = {0}, places[3] = {0};
  counts[sender] = 1, put(0), MPI_Allgatherv(data, counts[rank], MPI_INT, data + 8, counts, places, MPI_INT, WORLD), get(1);
}
static void posix_gathered(void) { gather_from(0); }
static void none_gathered_nothing(void) { gather_from(2); }
static void none_exchanged_nothing(void) {
  int none[3] = {0};
  put(0), MPI_Alltoallv(data, none, none, MPI_INT, data + 8, none, none, MPI_INT, WORLD), get(1);
}
static void pass(int from, int to) {
  if (rank == from) MPI_Send(data, 1, MPI_INT, to, 0, WORLD);
  if (rank == to) MPI_Recv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}
static void posix_relay(void) { put(0), pass(0, 2), pass(2, 1), get(1); }
static void none_against_message(void) { put(1), pass(0, 1), get(0); }
static void around_wait(int early) {
  MPI_Request request;
  put(0), MPI_Ibarrier(WORLD, &request);
  if (early) get(1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (!early) get(1);
}
static void none_before_wait(void) { around_wait(1); }
static void posix_after_wait(void) { around_wait(0); }

/* What the models ask for. */
static void commit_fsync(void) { put(0), fsync(file), barrier(), get(1); }
static void commit_synchronous_file(void) { reopen(O_SYNC), barrier(), put(0), barrier(), get(1); }
static void posix_late_fsync(void) { put(0), barrier(), fsync(file), get(1); }
static void session_reopened(void) { put(0), reopen(0), barrier(), reopen(0), get(1); }
static void posix_opened_early(void) { put(0), reopen(0), barrier(), get(1); }
static void all_synced_and_reopened(void) { put(0), fdatasync(file), reopen(0), barrier(), reopen(0), get(1); }
static void all_read_first(void) { get(1), barrier(), put(0); }

/* The forms of POSIX. */
static void all_apart(void) { MUST(pwrite64(file, data, 100, rank * 100 + (1L << 32))); }
static void all_appended(void) { reopen(O_APPEND), MUST(write(file, data, 10)), MUST(pwrite(file, data, 10, 0)); }
static void none_vectored(void) {
  struct iovec parts[] = {{data, 60}, {data, 41}};
  if (rank == 0) lseek(file, 900, SEEK_SET), MUST(writev(dup(file), parts, 2));
  if (rank == 1) MUST(preadv(file, parts, 2, 1000));
}
static void none_past_the_end(void) {
  if (rank == 0) usleep(20000), MUST(pwrite(file, data, 1, 50000));
  if (rank == 1) lseek(file, 50000, SEEK_SET), MUST(read(file, data, 8));
}
static void none_truncated(void) { put(0), rank == 1 ? MUST(truncate(name, 1099)) : (void)0; }
static void all_truncated_behind(void) { put(0), rank == 1 ? MUST(ftruncate(file, 1100)) : (void)0; }
static void none_created_by_all(void) { reopen(O_TRUNC), put(0); }
static void all_created_first(void) { reopen(O_TRUNC), barrier(), put(0); }
static void none_two_names(void) {
  if (rank == 1) unlink("hard"), unlink("soft"), MUST(link(name, "hard")), MUST(symlink("hard", "soft")), name = "./soft", reopen(0);
  put(0), get(1);
}
static void all_inode_reused(void) {
  close(file), barrier();
  if (rank == 0) unlink(name);
  usleep(rank * 20000);
  char own[] = "scratchXXXXXX";
  file = mkstemp(own), put(rank), unlink(own), close(file), file = -1;
}
static void all_mapped(void) {
  char *memory = mmap(NULL, 100, PROT_WRITE, MAP_SHARED, file, 0); /* the mapping */
  memory[0] = rank, munmap(memory, 100);
}

/* stdio. */
static void streams(int flushes) {
  FILE *stream = fopen(name, "r+");
  if (rank == 0) {
    fputs("header\n", stream);
    fprintf(stream, "%d\n", 123456); /* the print */
    if (flushes) fflush(stream);
  }
  barrier();
  if (rank == 1) fseek(stream, 8, SEEK_SET), barrier(), fseek(stream, 10000, SEEK_SET), fseek(stream, 8, SEEK_SET);
  else barrier();
  if (rank == 1 && fread(data, 1, 4, stream) != 4) abort(); /* the fread */
  fclose(stream);
}
static void none_still_buffered(void) { streams(0); }
static void posix_flushed(void) { streams(1); }
static void all_own_records(void) {
  FILE *stream = fopen(name, "r+");
  fseek(stream, rank * 10, SEEK_SET), fprintf(stream, "%8d \n", rank), fseek(stream, rank * 10, SEEK_SET);
  int number;
  if (fscanf(stream, "%d", &number) != 1 || fgetc(stream) != ' ' || !fgets(data, 100, stream)) abort();
  fclose(stream);
}
static void none_stale_buffer(void) {
  FILE *stream = fopen(name, "r");
  if (rank == 1) getc(stream);
  barrier(), put(0), barrier();
  if (rank == 1 && fread(data, 1, 1010, stream) != 1010) abort();
  fclose(stream);
}
static void none_flushed_at_exit(void) {
  FILE *stream = fopen(name, "r+");
  if (rank < 2) putc_unlocked('x', stream);
}

/* MPI-IO. */
static void open_all(void) { MPI_File_open(WORLD, name, MPI_MODE_RDWR, MPI_INFO_NULL, &handle); }
static void put_all(void) { MPI_File_write_at_all(handle, rank * 100, data, 100, MPI_BYTE, MPI_STATUS_IGNORE); /* the collective write */ }
static void get_next(void) {
  MPI_File_seek(handle, (rank + 1) % size * 100, MPI_SEEK_SET);
  MPI_File_read(handle, data, 25, MPI_INT, MPI_STATUS_IGNORE); /* the independent read */
  MPI_File_close(&handle);
}
static void none_collective(void) { open_all(), put_all(), get_next(); }
static void posix_only_barrier(void) { open_all(), put_all(), barrier(), get_next(); }
static void commit_sync_barrier(void) { open_all(), put_all(), MPI_File_sync(handle), barrier(), get_next(); }
static void mpiio_sync_barrier_sync(void) { open_all(), put_all(), MPI_File_sync(handle), barrier(), MPI_File_sync(handle), get_next(); }
static void atomic_barrier(void) { open_all(), MPI_File_set_atomicity(handle, 1), put_all(), barrier(), get_next(); }
static void all_closed_and_opened(void) { open_all(), MPI_File_set_size(handle, 0), put_all(), MPI_File_close(&handle), barrier(), open_all(), get_next(); }
static void nonblocking(int waits) {
  MPI_Request request;
  open_all(), MPI_File_iwrite_at(handle, rank * 100, data + 1000, 100, MPI_BYTE, &request);
  if (waits) MPI_Wait(&request, MPI_STATUS_IGNORE);
  barrier(), MPI_Wait(&request, MPI_STATUS_IGNORE), get_next();
}
static void none_unfinished(void) { nonblocking(0); }
static void posix_finished(void) { nonblocking(1); }
static void none_split(void) {
  open_all(), MPI_File_write_at_all_begin(handle, rank * 100, data, 100, MPI_BYTE), barrier();
  MPI_File_write_at_all_end(handle, data, MPI_STATUS_IGNORE), get_next();
}
static void interleaved(int width) {
  MPI_Datatype columns;
  MPI_Type_vector(10, width, 2 * size, MPI_INT, &columns), MPI_Type_commit(&columns);
  open_all(), MPI_File_set_view(handle, rank * 8, MPI_INT, columns, "native", MPI_INFO_NULL), MPI_Type_free(&columns);
  MPI_File_write(handle, data, 10 * width, MPI_INT, MPI_STATUS_IGNORE), MPI_File_close(&handle);
}
static void all_interleaved(void) { interleaved(2); }
static void none_views_overlap(void) { interleaved(3); }
static void shared(int last) {
  open_all(), MPI_File_seek_shared(handle, 500, MPI_SEEK_SET), MPI_File_write_shared(handle, data, 10, MPI_BYTE, MPI_STATUS_IGNORE), barrier();
  MPI_File_write_ordered(handle, data, 20, MPI_BYTE, MPI_STATUS_IGNORE);
  if (rank == 0) MUST(pread(file, data, 1, last));
  MPI_File_close(&handle);
}
static void all_shared_pointer(void) { shared(549); }
static void none_ordered(void) { shared(550); }

int main(int argc, char **argv) {
  static const struct named_case cases[] = {
      CASE(none_by_time), CASE(posix_barrier), CASE(posix_broadcast), CASE(none_against_broadcast), CASE(posix_reduce), CASE(none_against_reduce),
      CASE(posix_gathered), CASE(none_gathered_nothing), CASE(none_exchanged_nothing),
      CASE(posix_relay), CASE(none_against_message), CASE(none_before_wait), CASE(posix_after_wait), CASE(commit_fsync), CASE(commit_synchronous_file),
      CASE(posix_late_fsync), CASE(session_reopened), CASE(posix_opened_early), CASE(all_synced_and_reopened), CASE(all_read_first), CASE(all_apart),
      CASE(all_appended), CASE(none_vectored), CASE(none_past_the_end), CASE(none_truncated), CASE(all_truncated_behind), CASE(none_created_by_all),
      CASE(all_created_first), CASE(none_two_names), CASE(all_inode_reused), CASE(all_mapped), CASE(none_still_buffered), CASE(posix_flushed),
      CASE(all_own_records), CASE(none_stale_buffer), CASE(none_flushed_at_exit), CASE(none_collective), CASE(posix_only_barrier),
      CASE(commit_sync_barrier), CASE(mpiio_sync_barrier_sync), CASE(atomic_barrier), CASE(all_closed_and_opened), CASE(none_unfinished),
      CASE(posix_finished), CASE(none_split), CASE(all_interleaved), CASE(none_views_overlap), CASE(all_shared_pointer), CASE(none_ordered), {0}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  for (const struct named_case *each = cases; (name = each->name); each++) {
    if (argc > 1 && strcmp(argv[1], name)) continue;
    if (rank == 0) file = creat(name, 0600), MUST(ftruncate(file, sizeof data)), close(file);
    barrier(), MUST(file = open(name, O_RDWR));
    each->run();
    close(file), barrier();
  }
  return MPI_Finalize();
}
