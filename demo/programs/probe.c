/* What `unhang doctor` runs. Each rank tries its host's /dev/shm, passes a message on, and says what it found.
 * With an argument it then waits for that many seconds, to have its stack sampled. */
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Before MPI_Init, which may not survive what this finds. */
static void try_shared_memory(const char *host) {
    char name[] = "/dev/shm/unhang-doctor-XXXXXX";
    struct statvfs room = {0};
    int file = mkstemp(name), failure = 0;
    if (file < 0 || write(file, name, sizeof name) < 0 || fstatvfs(file, &room) < 0)
        failure = errno;
    if (file >= 0) {
        unlink(name);
        close(file);
    }
    /* A tmpfs without a limit has no blocks at all. */
    printf("probe: shm %s %d %lld\n", host, failure, room.f_blocks ? (long long)(room.f_bavail * room.f_frsize) : -1);
    fflush(stdout);
}

int main(int argc, char **argv) {
    char host[256] = "";
    int rank, size, sender;
    gethostname(host, sizeof host - 1);
    try_shared_memory(host);

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("probe: rank %s %d %d\n", host, rank, size);
    fflush(stdout);
    for (int left = argc > 1 ? atoi(argv[1]) : 0; left > 0; left--)
        sleep(1);
    MPI_Finalize();
    return 0;
}
