! Ranks 1 and 2 send small messages, one rank after the other, and rank 0 then takes them from any source.
! usage: flood MESSAGES FIRST_SENDER
program flood
  implicit none
  include 'mpif.h'
  interface
    subroutine usleep(microseconds) bind(c)
      integer(4), value :: microseconds
    end subroutine
  end interface
  integer :: rank, messages, first, ierr, i, number, sender, message, request, unit
  integer :: status(MPI_STATUS_SIZE), received(2) = 0
  integer, volatile :: inbox
  integer(8) :: hash = 0
  character(16) :: argument
  logical :: may_send

  call get_command_argument(1, argument)
  read (argument, *) messages
  call get_command_argument(2, argument)
  read (argument, *) first
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)

  ! The turn is passed by a file, so that the MPI calls are the same whoever is first.
  if (rank > 0) then
    may_send = rank == first
    do while (.not. may_send)
      call usleep(1000)
      inquire (file='sent.'//trim(argument), exist=may_send)
    end do
    do number = 1, messages
      call MPI_Send(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, ierr)
    end do
    if (rank == first) open (newunit=unit, file='sent.'//trim(argument))
  end if
  call MPI_Barrier(MPI_COMM_WORLD, ierr)

  if (rank == 0) then
    do i = 1, 2 * messages
      select case (mod(i, 3))
      case (0)
        call MPI_Recv(inbox, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, status, ierr)
      case (1)
        call MPI_Irecv(inbox, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, request, ierr)
        call MPI_Wait(request, status, ierr)
      case (2)
        call MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, message, status, ierr)
        call MPI_Mrecv(inbox, 1, MPI_INTEGER, message, status, ierr)
      end select
      sender = status(MPI_SOURCE)
      received(sender) = received(sender) + 1
      if (inbox /= received(sender)) error stop 'wrong contents'
      hash = mod(hash * 31 + sender, 1000000007_8)
    end do
    print '(a,i0)', 'result ', hash
  end if
  call MPI_Finalize(ierr)
end program
