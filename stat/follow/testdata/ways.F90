! As ways.c.
module ways
  implicit none
  integer, volatile :: sink = 0
  real(8) :: tol = 1.5d0
contains
  subroutine leaves(rank)
    integer :: rank, round
    real(8) :: local
    rounds: do round = 1, 9
      call meet()
      local = 8d0 / (1 + rank) / round
      if (rank == 0) call flush()
      if (local < tol .and. & ! here: leaves left-loop tol=1.5 round=3
          round > 1) then
        exit rounds
      end if
    end do rounds
    call meet()
  end subroutine

  subroutine stays(rank)
    integer :: rank, i, blocks
    blocks = 3 + rank + sink
    do i = 1, blocks ! here: stays stayed-in-loop blocks=4,3
      call meet()
    end do
    call meet()
  end subroutine

  subroutine repeats(rank)
    integer :: rank, left
    left = 4 - rank
    do while (left > 0) ! here: repeats left-loop left=0,1
      call meet()
      left = left - 1
    end do
    call meet()
  end subroutine

  subroutine exchange(count)
    integer :: count
    if (count == 0) return ! here: returns returned count=0,1
    call meet()
  end subroutine

  subroutine returns(rank)
    integer :: rank
    call meet()
    call exchange(1 - rank)
    call meet()
  end subroutine

  subroutine chooses(rank)
    integer :: rank
    call meet()
    sink = 0
    select case (rank + sink) ! here: chooses other-way
    case (0)
      call meet()
      sink = 1
    case (1)
      sink = 2
      call meet()
    case default
      sink = 3
    end select
    call meet()
  end subroutine

  subroutine chains(rank)
    integer :: rank
    call meet()
    if (rank + sink > 5) then
      sink = 1
    else if (rank + sink == 1) then ! here: chains added
      call meet()
    else
      sink = 2
    end if
    call meet()
  end subroutine

  subroutine stops(rank)
    integer :: rank
    call meet()
    if (rank == 1) stop ! here: stops exited rank=1,0
    call meet()
  end subroutine
end module

program main
  use ways
  character(20) :: way, number
  integer :: rank
  call get_command_argument(1, way)
  call get_command_argument(2, number)
  read (number, *) rank
  if (way == 'leaves') call leaves(rank)
  if (way == 'stays') call stays(rank)
  if (way == 'repeats') call repeats(rank)
  if (way == 'returns') call returns(rank)
  if (way == 'chooses') call chooses(rank)
  if (way == 'chains') call chains(rank)
  if (way == 'stops') call stops(rank)
  call meet()
end program
