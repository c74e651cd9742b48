! Rank 0 leaves the loop a round early.
module solver
  use mpi
  implicit none
  integer :: sweeps = 0
contains
  subroutine solve(rank)
    integer, intent(in) :: rank
    integer :: iter, ierror
    double precision :: tol, local, total
    tol = 1d-6
    local = 0.5d0 + rank
    do iter = 0, 999
      if (rank == 0 .and. iter == 689) exit
      sweeps = sweeps + 1
      call MPI_Allreduce(local, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror) ! the others
    end do
    call MPI_Recv(total, 1, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror) ! the suspect
  end subroutine
end module

program compared
  use solver
  implicit none
  integer :: rank, ierror
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call solve(rank)
  call MPI_Finalize(ierror)
end program
