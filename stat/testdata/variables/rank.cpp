// A rank with the variables of a small solver, which uses no processor time.
#include <mpi.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <string>
#include <vector>

int steps;

struct Solver {
  MPI_Comm comm = MPI_COMM_WORLD, own;
  MPI_Datatype type = MPI_DOUBLE;
  MPI_Op op = MPI_SUM;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status = {};
  int nx = 100, ny = 100;
  double tol = 1e-6;
  std::string name = "jacobi";
  std::vector<double> u = std::vector<double>(10000, 1.0), f = u;

  __attribute__((noinline)) double exchange(std::vector<double> &field, int iter) {
    double halo[64] = {field[iter]};
    MPI_Bcast(halo, 64, type, 0, comm);
    pause();
    return halo[iter];
  }

  __attribute__((noinline)) void solve() {
    for (int iter = 0; iter < 1000; iter++, steps++) {
      double local = exchange(u, iter);
      if (local < tol) break;
    }
  }
};

int main(int argc, char **argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  MPI_Init(&argc, &argv);
  Solver solver;
  MPI_Comm_dup(MPI_COMM_WORLD, &solver.own);
  solver.solve();
  return MPI_Finalize();
}
