/* Solves Poisson's equation on a square with PETSc's conjugate gradients.
 *
 * usage: petsc_solve POINTS_A_SIDE
 */
#include <petscksp.h>

int main(int argc, char **argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscInt n = atoi(argv[1]), first, end, iterations;
  Mat laplacian;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n * n, n * n, 5, NULL, 2, NULL, &laplacian));
  PetscCall(MatGetOwnershipRange(laplacian, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    PetscInt columns[] = {row, row - n, row + n < n * n ? row + n : -1, row % n ? row - 1 : -1, (row + 1) % n ? row + 1 : -1};
    PetscScalar values[] = {4, -1, -1, -1, -1};
    PetscCall(MatSetValues(laplacian, 1, &row, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(laplacian, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(laplacian, MAT_FINAL_ASSEMBLY));

  Vec solution, load;
  KSP solver;
  PetscCall(MatCreateVecs(laplacian, &solution, &load));
  PetscCall(VecSet(load, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, laplacian, laplacian));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(KSPSolve(solver, load, solution));
  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "result %d\n", (int)iterations));

  PetscCall(KSPDestroy(&solver));
  PetscCall(VecDestroy(&solution));
  PetscCall(VecDestroy(&load));
  PetscCall(MatDestroy(&laplacian));
  return PetscFinalize();
}
