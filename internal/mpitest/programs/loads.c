/* Does what its arguments say, in turn, and prints what it learns of each library:
 * open=NAME loads one, run=COMMAND has rank 0 run a command, await=FILE waits for a file, call=NAME calls its meet(). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_copy(void *address) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[8192];
  int copy = 0;
  for (unsigned long start, end; fgets(line, sizeof line, maps);)
    if (sscanf(line, "%lx-%lx", &start, &end) == 2 && (unsigned long)address >= start && (unsigned long)address < end) copy = !!strstr(line, "/unhang-staged-");
  fclose(maps);
  return copy;
}

static void describe(int rank, const char *name) {
  void *library = dlopen(name, RTLD_NOW);
  if (!library) {
    printf("result %d %s\n", rank, dlerror());
    return;
  }
  int (*value)(void) = dlsym(library, "value"), *uses = dlsym(library, "uses");
  char origin[4096];
  Dl_info info;
  dladdr(value, &info);
  dlinfo(library, RTLD_DI_ORIGIN, origin);
  printf("result %d %s: value %d, use %d, file %s, origin %s\n", rank, name, value(), ++*uses, info.dli_fname, origin);
  printf("%d has %s %s\n", rank, is_copy(value) ? "a copy of" : "the original", name);
}

int main(int count, char **arguments) {
  int rank;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  setvbuf(stdout, malloc(BUFSIZ), _IOLBF, BUFSIZ);
  for (int i = 1; i < count; i++) {
    char *what = strchr(arguments[i], '=') + 1;
    if (arguments[i][0] == 'o') describe(rank, what);
    if (arguments[i][0] == 'r' && rank == 0 && system(what)) MPI_Abort(MPI_COMM_WORLD, 1);
    if (arguments[i][0] == 'c') ((void (*)(int))dlsym(dlopen(what, RTLD_NOW), "meet"))(rank);
    if (arguments[i][0] == 'a') printf("%d awaits %s\n", rank, what);
    while (arguments[i][0] == 'a' && access(what, F_OK)) usleep(10000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
