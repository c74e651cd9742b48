! A solver to step through, without a receive.
program relax
  use mpi
  implicit none
  integer :: iter, me, ierr
  real(8), volatile :: residual, total
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr)
  do iter = 1, 24
    residual = 1000 * iter + me ! here: update
    call MPI_Allreduce(residual, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierr) ! here: reduce
    residual = total ! here: after
  end do
  call MPI_Finalize(ierr)
end program
