!> The body's outline: reading it, and the checks that need no mesh.
module outlines
  use basics, only: wp, failure_t, fail, brief, cross, byte_order_mark, bad_input, self_crossing, flat_outline
  use settings, only: most_points
  implicit none (type, external)
  private

  integer, parameter :: longest_line = 1000, longest_word = 64
  real(wp), parameter :: widest = 100  ! no coordinate is further from the pivot
  real(wp), parameter :: flattest = 1e-4_wp  ! area over the square of the perimeter; a circle has 0.08

  public :: read_outline, closed_outline

contains

  !> Rows of x and y, as a spreadsheet or an airfoil file has them. Titles may come first, and comments anywhere.
  subroutine read_outline(path, points, failure)
    character(len=*), intent(in) :: path
    real(wp), allocatable, intent(out) :: points(:, :)
    type(failure_t), intent(inout) :: failure
    character(len=longest_line) :: line
    character(len=longest_word), allocatable :: cells(:)
    integer :: unit, status, found, row, order(2)
    logical :: headed

    allocate (points(2, most_points))
    found = 0
    order = [1, 2]
    headed = .false.
    open (newunit=unit, file=path, status="old", action="read", iostat=status, iomsg=line)
    if (status /= 0) then
      call refuse(trim(line))
      return
    end if
    row = 0
    do while (failure%status == 0)
      row = row + 1
      read (unit, "(a)", advance="no", iostat=status) line
      if (status == 0) call refuse("line "//brief(real(row, wp))//" is too long; give one x and one y on each")
      if (.not. is_iostat_eor(status)) exit
      if (line(:3) == byte_order_mark) line = line(4:)
      cells = cells_of(line(:index(line//"# ", "# ") - 1))
      if (found == most_points .and. size(cells) > 0 .or. row > 10*most_points) then
        call refuse("give at most "//brief(real(most_points, wp))//" points")
      else if (size(cells) == 2 .and. all(is_number(cells))) then
        found = found + 1
        read (cells, *) points(order(1), found), points(order(2), found)
      else if (found == 0 .and. is_title(cells) .and. .not. (headed .and. any(is_number(cells)))) then
        if (count(scan(cells, "xXyY") == 1) < 2) cycle
        headed = .true.
        if (findloc(scan(cells, "yY"), 1, 1) < findloc(scan(cells, "xX"), 1, 1)) order = [2, 1]
      else if (size(cells) > 0) then
        call refuse("line "//brief(real(row, wp))//" is not one x and one y; give two plain numbers, in UTF-8 text")
      end if
    end do
    close (unit)
    if (found == 0) call refuse("has no rows of x and y; save it as plain UTF-8 text")
    points = once_round(points(:, :found))

  contains

    subroutine refuse(reason)
      character(len=*), intent(in) :: reason

      call fail(failure, bad_input, "outline%file: "//reason)
    end subroutine refuse

  end subroutine read_outline

  !> Where something else parts the cells, a comma within one is a decimal mark.
  pure function cells_of(line) result(cells)
    character(len=*), intent(in) :: line
    character(len=longest_word), allocatable :: cells(:)
    character(len=*), parameter :: gaps = ' ;|"'//achar(9)//achar(13)
    integer :: k, comma

    cells = words(line, gaps)
    cells = pack(cells, verify(cells, ", ") > 0)
    if (size(cells) == 2) then
      do k = 1, 2
        comma = index(cells(k), ",")
        if (comma > 1 .and. comma < len_trim(cells(k))) cells(k) (comma:comma) = "."
      end do
      if (all(is_number(cells))) return
    end if
    cells = words(line, gaps//",")
  end function cells_of

  pure function words(line, separators)
    character(len=*), intent(in) :: line, separators
    character(len=longest_word), allocatable :: words(:)
    integer :: first, length

    allocate (words(0))
    first = 1
    do while (first <= len_trim(line))
      length = scan(line(first:)//" ", separators) - 1
      if (length > 0) words = [character(len=longest_word) :: words, line(first:first + length - 1)]
      first = first + length + 1
    end do
  end function words

  !> Stricter than a Fortran read, which takes 1-2 for 0.01 and 2*3 for 3.
  elemental logical function is_number(word)
    character(len=*), intent(in) :: word
    real(wp) :: number
    integer :: status, signed

    signed = scan(word, "+-", back=.true.)
    is_number = verify(trim(word), "0123456789.+-eEdD") == 0 .and. len_trim(word) < len(word)
    if (signed > 1) is_number = is_number .and. scan(word(signed - 1:signed - 1), "eEdD") > 0
    if (.not. is_number) return
    read (word, *, iostat=status) number
    is_number = status == 0
  end function is_number

  !> A name, a header or a count, and not a first point that is mistyped.
  pure logical function is_title(cells)
    character(len=*), intent(in) :: cells(:)
    character(len=*), parameter :: letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

    is_title = size(cells) == 1 .and. all(scan(cells, ".,") == 0) .or. all(verify(cells, "-%()[] ") == 0)
    if (size(cells) == 2) then
      if (is_number(cells(1)) .or. is_number(cells(2)) .and. scan(cells(2), ".") > 0) return
    end if
    is_title = is_title .or. any(scan(cells, letters) > 0 .and. .not. is_number(cells))
  end function is_title

  !> Lednicer's airfoil files give the counts of two surfaces, and then both from the nose.
  pure function once_round(rows) result(points)
    real(wp), intent(in) :: rows(:, :)
    real(wp), allocatable :: points(:, :)
    integer :: n, upper, k

    points = rows
    n = size(rows, 2)
    if (n < 5) return
    if (.not. (all(rows(:, 1) >= 2) .and. abs(sum(rows(:, 1)) - (n - 1)) < 1e-9_wp)) return
    upper = nint(rows(1, 1))
    if (norm2(rows(:, 2) - rows(:, upper + 2)) > 1e-9_wp) return
    points = rows(:, [(k, k=upper + 1, 2, -1), (k, k=upper + 2, n)])
  end function once_round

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
