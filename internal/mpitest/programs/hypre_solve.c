/* Solves a Poisson problem with hypre's conjugate gradients, preconditioned by
 * ParaSails and then by BoomerAMG. Both set-ups probe with wildcards. */
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>

#include "observe.h"

enum { SIDE = 60 };

static HYPRE_ParVector vector(int first, int last, double value) {
  HYPRE_IJVector made;
  HYPRE_ParVector object;
  HYPRE_IJVectorCreate(WORLD, first, last, &made), HYPRE_IJVectorSetObjectType(made, HYPRE_PARCSR), HYPRE_IJVectorInitialize(made);
  for (int row = first; row <= last; row++) HYPRE_IJVectorSetValues(made, 1, &row, &value);
  HYPRE_IJVectorAssemble(made), HYPRE_IJVectorGetObject(made, (void **)&object);
  return object;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  HYPRE_Init();
  int first = SIDE * SIDE * rank / size, last = SIDE * SIDE * (rank + 1) / size - 1;
  HYPRE_IJMatrix made;
  HYPRE_ParCSRMatrix matrix;
  HYPRE_IJMatrixCreate(WORLD, first, last, first, last, &made), HYPRE_IJMatrixSetObjectType(made, HYPRE_PARCSR), HYPRE_IJMatrixInitialize(made);
  for (int row = first; row <= last; row++) {
    int columns[5] = {row}, count = 1;
    if (row >= SIDE) columns[count++] = row - SIDE;
    if (row < SIDE * (SIDE - 1)) columns[count++] = row + SIDE;
    if (row % SIDE) columns[count++] = row - 1;
    if (row % SIDE < SIDE - 1) columns[count++] = row + 1;
    HYPRE_IJMatrixSetValues(made, 1, &count, &row, columns, (double[]){4, -1, -1, -1, -1});
  }
  HYPRE_IJMatrixAssemble(made), HYPRE_IJMatrixGetObject(made, (void **)&matrix);

  for (int multigrid = 0; multigrid < 2; multigrid++) {
    HYPRE_ParVector right = vector(first, last, 1), solution = vector(first, last, 0);
    HYPRE_Solver solver, preconditioner;
    HYPRE_ParCSRPCGCreate(WORLD, &solver), HYPRE_ParCSRPCGSetTol(solver, 1e-10);
    if (multigrid) {
      HYPRE_BoomerAMGCreate(&preconditioner), HYPRE_BoomerAMGSetMaxIter(preconditioner, 1), HYPRE_BoomerAMGSetTol(preconditioner, 0);
      HYPRE_ParCSRPCGSetPrecond(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, preconditioner);
    } else {
      HYPRE_ParaSailsCreate(WORLD, &preconditioner), HYPRE_ParaSailsSetSym(preconditioner, 1);
      HYPRE_ParCSRPCGSetPrecond(solver, HYPRE_ParaSailsSolve, HYPRE_ParaSailsSetup, preconditioner);
    }
    HYPRE_ParCSRPCGSetup(solver, matrix, right, solution), HYPRE_ParCSRPCGSolve(solver, matrix, right, solution);
    int iterations;
    double residual;
    HYPRE_ParCSRPCGGetNumIterations(solver, &iterations), HYPRE_ParCSRPCGGetFinalRelativeResidualNorm(solver, &residual);
    if (rank == 0) printf("result %d iterations, residual %a\n", iterations, residual);
  }
  HYPRE_Finalize();
  return MPI_Finalize();
}
