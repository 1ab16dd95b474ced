!> The body's outline: reading it, and the checks that need no mesh.
module outlines
  use basics, only: wp, failure_t, fail, brief, cross, bad_input, self_crossing, flat_outline
  use settings, only: most_points
  implicit none (type, external)
  private

  real(wp), parameter :: widest = 100  ! no coordinate is further from the pivot
  real(wp), parameter :: flattest = 1e-4_wp  ! area over the square of the perimeter; a circle has 0.08

  public :: read_outline, closed_outline

contains

  !> Rows of x and y. Lines of text before them are titles.
  subroutine read_outline(path, points, failure)
    character(len=*), intent(in) :: path
    real(wp), allocatable, intent(out) :: points(:, :)
    type(failure_t), intent(inout) :: failure
    character(len=*), parameter :: byte_order_mark = char(239)//char(187)//char(191)
    character(len=1000) :: line
    real(wp) :: numbers(3)
    integer :: unit, status, found, row

    allocate (points(2, most_points))
    found = 0
    open (newunit=unit, file=path, status="old", action="read", iostat=status, iomsg=line)
    if (status /= 0) then
      call fail(failure, bad_input, "outline%file: "//trim(line))
      return
    end if
    do row = 1, 10*most_points
      read (unit, "(a)", iostat=status) line
      if (status /= 0) exit
      if (row == 1 .and. line(:3) == byte_order_mark) line = line(4:)
      line = spaced(line)
      if (line == "" .or. (found == 0 .and. verify(line, " 0123456789.+-eEdD") > 0)) cycle
      read (line, *, iostat=status) numbers
      if (status /= 0) read (line, *, iostat=status) numbers(:2)
      if (status /= 0 .or. words(line) /= 2 .or. found == most_points) exit
      found = found + 1
      points(:, found) = numbers(:2)
    end do
    close (unit)
    if (found == most_points .and. status == 0) then
      call fail(failure, bad_input, "outline%file: give at most "//brief(real(most_points, wp))//" points")
    else if (line /= "" .and. (status >= 0 .or. words(line) == 1)) then
      call fail(failure, bad_input, "outline%file: line "//brief(real(row, wp))//" is not one x and one y; "// &
                "give two numbers with decimal points")
    else if (found == 0) then
      call fail(failure, bad_input, "outline%file: has no rows of x and y; save it as plain UTF-8 text")
    end if
    points = points(:, :found)
  end subroutine read_outline

  !> The line with spaces for separators. Beside semicolons or tabs, a comma is a decimal mark.
  pure function spaced(line)
    character(len=*), intent(in) :: line
    character(len=len(line)) :: spaced
    integer :: at

    spaced = line
    do at = 1, len_trim(line)
      if (line(at:at) == ",") spaced(at:at) = merge(".", " ", scan(line, ";"//achar(9)) > 0)
      if (scan(line(at:at), ';"'//achar(9)//achar(13)) > 0) spaced(at:at) = " "
    end do
  end function spaced

  pure integer function words(line)
    character(len=*), intent(in) :: line
    integer :: at

    words = count([(line(at:at) /= " " .and. line(at + 1:at + 1) == " ", at=1, len(line) - 1)])
  end function words

  !> The points anticlockwise and without repeats, if they enclose a body.
  subroutine closed_outline(points, failure)
    real(wp), allocatable, intent(inout) :: points(:, :)
    type(failure_t), intent(inout) :: failure
    real(wp), allocatable :: next(:, :)
    real(wp) :: area
    integer :: a, b, n

    if (.not. all(abs(points) <= widest)) then
      call fail(failure, bad_input, "outline: give finite coordinates within "//brief(widest)//" of the origin")
      return
    end if
    points = points(:, pack([(a, a=1, size(points, 2))], norm2(cshift(points, 1, 2) - points, 1) > 1e-9_wp))
    next = cshift(points, 1, 2)
    n = size(points, 2)
    do a = 1, n
      do b = a + 2, merge(n - 1, n, a == 1)
        if (.not. crossing(points(:, a), next(:, a), points(:, b), next(:, b))) cycle
        call fail(failure, self_crossing, "the outline crosses itself near ("//brief(points(1, a))//", "// &
                  brief(points(2, a))//"); list its points in order, once round")
        return
      end do
    end do
    area = sum(points(1, :)*next(2, :) - points(2, :)*next(1, :))/2
    if (abs(area) <= flattest*sum(norm2(next - points, 1))**2) then
      call fail(failure, flat_outline, "the outline is flat; give at least three points that enclose an area")
    end if
    if (area < 0) points = points(:, n:1:-1)
  end subroutine closed_outline

  !> Whether ab meets cd. Segments on one line do not count: those make a flat outline, or a part too thin.
  pure logical function crossing(a, b, c, d)
    real(wp), intent(in) :: a(2), b(2), c(2), d(2)

    crossing = .false.
    if (any(min(a, b) > max(c, d)) .or. any(min(c, d) > max(a, b))) return
    if (abs(cross(b - a, d - c)) <= 1e-12_wp*norm2(b - a)*norm2(d - c)) return
    crossing = cross(b - a, c - a)*cross(b - a, d - a) <= 0 .and. cross(d - c, a - c)*cross(d - c, b - c) <= 0
  end function crossing

end module outlines
