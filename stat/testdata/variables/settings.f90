module settings
  implicit none
  integer :: max_steps = 10, untouched = 77
  real(8), allocatable :: weights(:)
  type :: cell
    integer :: id
    real(8) :: x(2)
  end type
  type :: mesh
    integer :: n
    type(cell) :: first
    real(8), allocatable :: heights(:, :)
    type(mesh), pointer :: next => null()
  end type
end module
