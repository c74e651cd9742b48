/* Each rank writes a row of a dataset and reads the next rank's. The argument says what comes in between. */
#include <hdf5.h>

#include "observe.h"

enum { COLUMNS = 16 };

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  int row[COLUMNS] = {rank};
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_mpio(access, WORLD, MPI_INFO_NULL);
  hid_t file = H5Fcreate("rows.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  hid_t space = H5Screate_simple(2, (hsize_t[]){size, COLUMNS}, NULL), own = H5Screate_simple(1, (hsize_t[]){COLUMNS}, NULL);
  hid_t set = H5Dcreate2(file, "rows", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rank, 0}, NULL, (hsize_t[]){1, COLUMNS}, NULL);
  H5Dwrite(set, H5T_NATIVE_INT, own, space, H5P_DEFAULT, row);
  if (strstr(argv[1], "flush")) H5Fflush(file, H5F_SCOPE_GLOBAL);
  if (strstr(argv[1], "barrier")) MPI_Barrier(WORLD);
  if (strstr(argv[1], "flush")) H5Fflush(file, H5F_SCOPE_GLOBAL);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){(rank + 1) % size, 0}, NULL, (hsize_t[]){1, COLUMNS}, NULL);
  H5Dread(set, H5T_NATIVE_INT, own, space, H5P_DEFAULT, row);
  H5Dclose(set), H5Sclose(own), H5Sclose(space), H5Pclose(access), H5Fclose(file);
  return MPI_Finalize();
}
