package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// The process is no rank, like a script that drives the job. The alarm ends a child that is stuck.
func TestAChildCanOpenFilesWhateverItsParentsThreadsDid(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("forks.c", `#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static void *keep_opening(void *unused) { for (;;) open("/missing", O_RDONLY); return unused; }
int main(void) {
  int status = 0;
  pthread_create(&(pthread_t){0}, 0, keep_opening, 0);
  for (int i = 0; i < 500 && !status; i++) {
    if (!fork()) alarm(60), _exit(open("/dev/null", O_RDONLY) < 0);
    wait(&status);
  }
  return status != 0;
}`)
	u.Exec("cc", "forks.c", "-pthread").Exits(0)
	u.Unhang("run", "--", "./a.out").Exits(0)
}

// _FORTIFY_SOURCE gives openat another name where the flags are no constant.
func TestReplayGuardsAFileThatAFortifiedProgramWrites(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("writes.c", `#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>
volatile int flags = O_WRONLY | O_TRUNC;
int main(void) { return MPI_Init(0, 0) || write(openat(AT_FDCWD, "results", flags), "new", 3) != 3 || MPI_Finalize(); }`)
	u.Write("results", "")
	u.Exec(OpenMPI.Tool("mpicc"), "-O2", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "writes.c").Exits(0)
	u.Unhang("run", "-t", 60, "--", OpenMPI.Launch(1, "./a.out")).Exits(0)
	u.Unhang("replay").Exits(125).Says("results")
}
