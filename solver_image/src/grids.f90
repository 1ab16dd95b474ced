!> The fixed staggered mesh: square cells around the body, and cells that grow towards the far field.
!>
!> Every field is (0:ny+1, 0:nx+1), with y first. u(j, i) lies on the right face of cell (j, i) and v(j, i) on its top.
module grids
  use basics, only: wp
  implicit none (type, external)
  private

  type, public :: axis_t
    integer :: n
    real(wp), allocatable :: face(:)  ! (0:n)
    real(wp), allocatable :: centre(:), width(:)  ! (0:n+1), mirrored at the ends
    real(wp), allocatable :: gap(:)  ! (0:n): between the centres on both sides of a face
    real(wp), allocatable :: per_width(:), per_gap(:)
    integer :: first, last  ! the fine cells
  end type axis_t

  type, public :: grid_t
    type(axis_t) :: x, y
    real(wp) :: h  ! the side of a fine cell
  end type grid_t

  ! Where a field's values lie, in cells from the centre of theirs.
  real(wp), parameter, public :: at_centres(2) = 0, at_u(2) = [0.5_wp, 0.0_wp], at_v(2) = [0.0_wp, 0.5_wp]

  public :: axis, fine_cell, interpolated, position

contains

  !> From `ends(1)` to `ends(2)`, with cells of width h on the lattice through `anchor` that cover `fine`.
  pure type(axis_t) function axis(ends, fine, h, anchor, stretch)
    real(wp), intent(in) :: ends(2), fine(2), h, anchor, stretch
    real(wp), allocatable :: before(:), after(:)
    integer :: low, high, k

    ! What is left at an end is either nothing or at least half a cell.
    low = max(floor((fine(1) - anchor)/h), ceiling((ends(1) - anchor)/h - 1e-6_wp))
    high = min(ceiling((fine(2) - anchor)/h), floor((ends(2) - anchor)/h + 1e-6_wp))
    if (sliver(anchor + low*h - ends(1))) low = low + 1
    if (sliver(ends(2) - anchor - high*h)) high = high - 1
    before = growing(anchor + low*h - ends(1), h, stretch)
    after = growing(ends(2) - anchor - high*h, h, stretch)
    axis%first = size(before) + 1
    axis%last = size(before) + high - low
    axis%n = axis%last + size(after)
    associate (n => axis%n)
      allocate (axis%face(0:n), axis%centre(0:n + 1), axis%width(0:n + 1), axis%gap(0:n))
      allocate (axis%per_width(0:n + 1), axis%per_gap(0:n))
      axis%face(:) = anchor + [low*h - before(size(before):1:-1), (k*h, k=low, high), high*h + after]
      axis%width(1:n) = axis%face(1:) - axis%face(:n - 1)
      axis%width([0, n + 1]) = axis%width([1, n])
      axis%centre(0) = axis%face(0) - axis%width(0)/2
      axis%centre(1:) = axis%face + axis%width(1:)/2
      axis%gap(:) = axis%centre(1:) - axis%centre(:n)
      axis%per_width(:) = 1/axis%width
      axis%per_gap(:) = 1/axis%gap
    end associate

  contains

    pure logical function sliver(length)
      real(wp), intent(in) :: length

      sliver = length > 1e-5_wp*h .and. length < 0.9_wp*h
    end function sliver

  end function axis

  !> The far faces of the fewest cells that fill `length` and grow by a fixed ratio of at most `stretch`.
  pure function growing(length, h, stretch) result(faces)
    real(wp), intent(in) :: length, h, stretch
    real(wp), allocatable :: faces(:)
    real(wp) :: low, high, ratio
    integer :: n, k, halving

    n = nint(length/h)
    if (stretch > 1) n = min(n, ceiling(log(1 + length*(stretch - 1)/(h*stretch))/log(stretch)))
    low = 0.5_wp
    high = 2
    do halving = 1, 60
      ratio = (low + high)/2
      if (h*sum([(min(ratio**min(k, 900), 1e9_wp), k=1, n)]) > length) then
        high = ratio
      else
        low = ratio
      end if
    end do
    faces = [(h*ratio**k, k=1, n)]
    do k = 2, n
      faces(k) = faces(k - 1) + faces(k)
    end do
    if (n > 0) faces = faces*length/faces(n)
  end function growing

  !> The index of the fine cell that holds a coordinate, or of the nearest.
  pure integer function fine_cell(along, h, coordinate)
    type(axis_t), intent(in) :: along
    real(wp), intent(in) :: h, coordinate

    fine_cell = min(max(along%first + floor((coordinate - along%face(along%first - 1))/h), along%first), along%last)
  end function fine_cell

  !> Of the value (j, i) of a field, among the fine cells.
  pure function position(grid, place, j, i)
    type(grid_t), intent(in) :: grid
    real(wp), intent(in) :: place(2)
    integer, intent(in) :: j, i
    real(wp) :: position(2)

    position = [grid%x%centre(i), grid%y%centre(j)] + place*grid%h
  end function position

  !> Bilinear, among the fine cells.
  pure real(wp) function interpolated(grid, field, place, point)
    type(grid_t), intent(in) :: grid
    real(wp), intent(in), contiguous :: field(0:, 0:)
    real(wp), intent(in) :: place(2), point(2)
    real(wp) :: a, b
    integer :: i, j

    a = (point(1) - grid%x%centre(grid%x%first))/grid%h - place(1) + grid%x%first
    b = (point(2) - grid%y%centre(grid%y%first))/grid%h - place(2) + grid%y%first
    i = min(max(int(a), 0), grid%x%n)
    j = min(max(int(b), 0), grid%y%n)
    a = a - i
    b = b - j
    interpolated = (1 - a)*((1 - b)*field(j, i) + b*field(j + 1, i)) &
                   + a*((1 - b)*field(j, i + 1) + b*field(j + 1, i + 1))
  end function interpolated

end module grids
