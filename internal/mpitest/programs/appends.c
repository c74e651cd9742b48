/* All ranks append to the same files at once, in each way that Linux has. After a barrier they read them.
 * Only the file "read_early" is also read before the barrier.
 *
 * usage: appends COUNT
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static char data[1 << 20];
static int rank, count, file;

static void by_pwrite(int length) { pwrite(file, data, length, 0); }
static void by_write(int length) { write(file, data, length); }
static void by_either(int length) { (rank % 2 ? by_write : by_pwrite)(length); }
static void by_flag(int length) { pwritev2(file, &(struct iovec){data, length}, 1, 0, RWF_APPEND); }

static void after_fcntl(int length) {
  fcntl(file, F_SETFL, O_APPEND);
  by_pwrite(length);
}

static void *write_lines(void *length) {
  for (int i = 0; i < 20; i++) by_write((long)length);
  return NULL;
}

static void by_threads(int length) {
  pthread_t other;
  pthread_create(&other, NULL, write_lines, (void *)1L);
  write_lines((void *)(long)length);
  pthread_join(other, NULL);
}

static void read_early(int length) {
  by_pwrite(length);
  pread(file, data, sizeof data, 0);
}

static void share(const char *name, int flags, void (*append)(int)) {
  file = open(name, O_RDWR | O_CREAT | flags, 0600);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < count; i++) append(10 + (rank + i) % 7);
  MPI_Barrier(MPI_COMM_WORLD);
  pread(file, data, sizeof data, 0);
  close(file);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  count = atoi(argv[1]);
  share("by_pwrite", O_APPEND, by_pwrite);
  share("by_either", O_APPEND, by_either);
  share("by_flag", 0, by_flag);
  share("after_fcntl", 0, after_fcntl);
  share("read_early", O_APPEND, read_early);
  count /= 20;
  share("by_threads", O_APPEND, by_threads);
  return MPI_Finalize();
}
