!> A solid as the signed distance to its surface, positive in the fluid, on a lattice that is fixed to the solid.
!>
!> Rigid motion then costs no accuracy: only growth changes the values.
module level_sets
  use basics, only: wp
  implicit none (type, external)
  private

  type, public :: level_set_t
    real(wp) :: origin(2), spacing
    real(wp), allocatable :: phi(:, :)  ! (0:, 0:), with x first
  end type level_set_t

  !> Segments with the solid on their left.
  type, public :: segments_t
    real(wp), allocatable :: from(:, :), to(:, :)  ! (2, n)
  end type segments_t

  public :: level_set, distance, normal, curvature, node, surface, redistance

contains

  !> Of the inside of an outline, reaching `margin` beyond it.
  pure type(level_set_t) function level_set(points, spacing, margin) result(set)
    real(wp), intent(in) :: points(:, :), spacing, margin
    type(segments_t) :: sides
    real(wp) :: y, x
    integer :: n(2), j, k, first

    ! On multiples of the spacing, so that a symmetric outline has a symmetric level set.
    set%origin = spacing*floor((minval(points, 2) - margin)/spacing)
    set%spacing = spacing
    n = ceiling((maxval(points, 2) + margin - set%origin)/spacing)
    allocate (set%phi(0:n(1), 0:n(2)), source=1.0_wp)
    sides = segments_t(points, cshift(points, 1, 2))
    do j = 0, n(2)  ! the sign changes at each side that a row crosses
      y = set%origin(2) + j*spacing
      do k = 1, size(points, 2)
        associate (a => sides%from(:, k), b => sides%to(:, k))
          if ((a(2) > y) .eqv. (b(2) > y)) cycle
          x = a(1) + (y - a(2))*(b(1) - a(1))/(b(2) - a(2))
        end associate
        first = ceiling((x - set%origin(1))/spacing)
        set%phi(first:, j) = -set%phi(first:, j)
      end do
    end do
    call redistance(set, sides, keep=0.0_wp, reach=spacing*sum(n))
  end function level_set

  !> Makes each value the distance to the segments, except within `keep` of the surface, which would otherwise drift.
  !> Distances beyond `reach` are cut to it.
  pure subroutine redistance(set, segments, keep, reach)
    type(level_set_t), intent(inout) :: set
    type(segments_t), intent(in) :: segments
    real(wp), intent(in) :: keep, reach
    real(wp) :: x(0:ubound(set%phi, 1)), nearest(0:ubound(set%phi, 1)), side(2), dy, dx, along, per_square
    integer :: i, j, k, span(2)

    x = [(set%origin(1) + i*set%spacing, i=0, ubound(x, 1))]
    do j = 0, ubound(set%phi, 2)
      nearest = reach**2
      do k = 1, size(segments%from, 2)
        side = segments%to(:, k) - segments%from(:, k)
        dy = set%origin(2) + j*set%spacing - segments%from(2, k)
        if (abs(dy) > reach + abs(side(2))) cycle
        per_square = 1/max(sum(side**2), tiny(1.0_wp)*1e20_wp)
        span = int((segments%from(1, k) - x(0) + [-1, 1]*(reach + abs(side(1))))/set%spacing)
        do i = max(span(1), 0), min(span(2), ubound(x, 1))
          dx = x(i) - segments%from(1, k)
          along = min(max((dx*side(1) + dy*side(2))*per_square, 0.0_wp), 1.0_wp)
          nearest(i) = min(nearest(i), (dx - along*side(1))**2 + (dy - along*side(2))**2)
        end do
      end do
      where (abs(set%phi(:, j)) >= keep) set%phi(:, j) = sign(sqrt(nearest), set%phi(:, j))
    end do
  end subroutine redistance

  pure function node(set, i, j)
    type(level_set_t), intent(in) :: set
    integer, intent(in) :: i, j
    real(wp) :: node(2)

    node = set%origin + [i, j]*set%spacing
  end function node

  !> Bilinear. Beyond the lattice it is the value at its edge.
  pure real(wp) function distance(set, point)
    type(level_set_t), intent(in) :: set
    real(wp), intent(in) :: point(2)
    real(wp) :: a, b
    integer :: i, j

    a = min(max((point(1) - set%origin(1))/set%spacing, 0.0_wp), ubound(set%phi, 1) - 1e-9_wp)
    b = min(max((point(2) - set%origin(2))/set%spacing, 0.0_wp), ubound(set%phi, 2) - 1e-9_wp)
    i = int(a)
    j = int(b)
    a = a - i
    b = b - j
    distance = (1 - b)*((1 - a)*set%phi(i, j) + a*set%phi(i + 1, j)) &
               + b*((1 - a)*set%phi(i, j + 1) + a*set%phi(i + 1, j + 1))
  end function distance

  !> Of unit length, into the fluid.
  pure function normal(set, point)
    type(level_set_t), intent(in) :: set
    real(wp), intent(in) :: point(2)
    real(wp) :: normal(2), along_x(2), along_y(2)

    along_x = [set%spacing, 0.0_wp]
    along_y = [0.0_wp, set%spacing]
    normal = [distance(set, point + along_x) - distance(set, point - along_x), &
              distance(set, point + along_y) - distance(set, point - along_y)]
    normal = normal/sqrt(normal(1)**2 + normal(2)**2 + 1e-30_wp)
  end function normal

  !> Of the contour through a point, over a length `reach`; positive where the solid is convex.
  pure real(wp) function curvature(set, point, direction, reach)
    type(level_set_t), intent(in) :: set
    real(wp), intent(in) :: point(2), direction(2), reach
    real(wp) :: aside(2)

    aside = reach*[-direction(2), direction(1)]
    curvature = (distance(set, point + aside) + distance(set, point - aside) - 2*distance(set, point))/reach**2
  end function curvature

  !> The zero contour, by marching squares, in no order.
  pure type(segments_t) function surface(set)
    type(level_set_t), intent(in) :: set
    integer, parameter :: di(0:4) = [0, 1, 1, 0, 0], dj(0:4) = [0, 0, 1, 1, 0]  ! anticlockwise round a square
    real(wp) :: corner(0:4), cut(2, 0:3)
    logical :: leaves(0:3), enters(0:3)
    integer :: i, j, k, other, n

    associate (inside => set%phi < 0, last => ubound(set%phi))
      n = count(inside(2:, :) .neqv. inside(:last(1), :)) + count(inside(:, 2:) .neqv. inside(:, :last(2)))
    end associate
    allocate (surface%from(2, n), surface%to(2, n))
    n = 0
    do j = 0, ubound(set%phi, 2) - 1
      do i = 0, ubound(set%phi, 1) - 1
        if (abs(set%phi(i, j)) > 2*set%spacing) cycle
        corner = [(set%phi(i + di(k), j + dj(k)), k=0, 4)]
        leaves = corner(:3) < 0 .and. corner(1:) >= 0
        enters = corner(:3) >= 0 .and. corner(1:) < 0
        do k = 0, 3
          if (.not. (leaves(k) .or. enters(k))) cycle
          cut(:, k) = node(set, i + di(k), j + dj(k)) &
                      + set%spacing*[di(k + 1) - di(k), dj(k + 1) - dj(k)]*corner(k)/(corner(k) - corner(k + 1))
        end do
        do k = 0, 3
          if (.not. leaves(k)) cycle
          other = mod(k + findloc(cshift(enters, k), .true., 1) - 1, 4)
          n = n + 1
          surface%from(:, n) = cut(:, k)
          surface%to(:, n) = cut(:, other)
        end do
      end do
    end do
    surface%from = surface%from(:, :n)
    surface%to = surface%to(:, :n)
  end function surface

end module level_sets
