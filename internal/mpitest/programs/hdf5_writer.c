/* Rank 0 hands out rows as they are asked for; each rank writes those it got to one HDF5 file, collectively. */
#include <hdf5.h>

#include "observe.h"

enum { ROWS = 48 };

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  int rows[ROWS] = {0}, taken = 0, row = 0, all[64][ROWS];
  for (MPI_Status status; rank == 0 && row < ROWS + size - 1; row++) {
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
    MPI_Send(&row, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
  }
  while (rank) {
    jitter(), MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, &row, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (row >= ROWS) break;
    rows[taken++] = row;
  }

  hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_fapl_mpio(access, WORLD, MPI_INFO_NULL), H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
  hid_t file = H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  hid_t space = H5Screate_simple(2, (hsize_t[]){size, ROWS}, NULL), own = H5Screate_simple(1, (hsize_t[]){ROWS}, NULL);
  hid_t set = H5Dcreate2(file, "rows", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rank, 0}, NULL, (hsize_t[]){1, ROWS}, NULL);
  if (H5Dwrite(set, H5T_NATIVE_INT, own, space, transfer, rows) < 0 || H5Fflush(file, H5F_SCOPE_GLOBAL) < 0) abort();
  if (H5Dread(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, transfer, all) < 0) abort();
  for (int i = 0; i < size * ROWS; i++) mix(all[i / ROWS][i % ROWS]);
  H5Dclose(set), H5Sclose(own), H5Sclose(space), H5Pclose(transfer), H5Pclose(access), H5Fclose(file);
  print_result(WORLD);
  return MPI_Finalize();
}
