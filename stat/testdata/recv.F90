! One rank that waits for itself, through the binding that BINDING names.
module solver
  use BINDING
contains
  subroutine exchange()
    integer :: value, error
    call MPI_Recv(value, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! here: recv
    print *, value
  end subroutine
end module

program waits
  use solver
  integer :: error
  call MPI_Init(error)
  call exchange() ! here: exchange
  call MPI_Finalize(error)
end program
