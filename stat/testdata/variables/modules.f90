module solver
  use settings
  implicit none
  real(8) :: Tolerance = 1d-6
  interface
    subroutine hold(keep) bind(c)
      type(*) :: keep
    end subroutine
  end interface
contains
  subroutine relax(n, explicit, assumed, title, m, any, extra)
    integer, intent(in) :: n
    real(8), intent(inout) :: explicit(n), assumed(:, :)
    character(*), intent(in) :: title
    type(mesh), intent(inout) :: m
    class(cell), intent(inout) :: any
    integer, optional :: extra
    integer :: in_common, also_common
    common /block/ in_common, also_common
    integer, allocatable, save :: shifted(:), never(:)
    logical, volatile :: converged
    complex(8), volatile :: z
    character(12), volatile :: padded
    real(8), pointer, save :: backwards(:)
    integer :: iter, after
    allocate (shifted(-1:1), backwards(3))
    shifted = [7, 8, 9]
    backwards = [1, 2, 3]
    backwards => backwards(3:1:-1)
    converged = .true.
    z = (1.5d0, -2d0)
    padded = 'text'
    in_common = 3
    also_common = 4
    Tolerance = Tolerance*2
    weights(2) = max_steps
    do iter = 689, 689 + n
      call hold(m)
      explicit(1) = assumed(1, 1) + len(title) + any%id + shifted(iter) + backwards(iter)
      if (present(extra)) allocate (never(iter))
    end do
    after = n
    call hold(after)
  end subroutine
end module

program modules
  use solver
  implicit none
  type(mesh) :: m
  type(cell) :: c
  real(8) :: line(3), plane(4, 2)
  integer :: i
  line = [1.5d0, 2.5d0, 3.5d0]
  plane = reshape([(i, i=1, 8)], [4, 2])
  allocate (weights(2), m%heights(0:1, 20))
  weights = 0.5d0
  m%n = 2
  m%first = cell(9, [1, 2])
  m%heights = 0
  m%heights(1, 12) = m%heights(0, 1)/m%heights(0, 2)
  c = cell(14, [3, 4])
  call contained()
  print *, line, m%n, c
contains
  subroutine contained()
    call relax(3, line, plane(1:4:2, :), 'a title', m, c)
    print *, i
  end subroutine
end program
