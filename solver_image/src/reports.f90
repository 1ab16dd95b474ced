!> What the solver prints: lines of progress, and one final line of JSON.
module reports
  use, intrinsic :: iso_fortran_env, only: output_unit
  use basics, only: wp
  use deposition, only: shortfall, covered_area
  use fields, only: vorticity, resampled
  use histories, only: history_t
  use motions, only: to_mesh
  use simulations, only: simulation_t, quantities
  implicit none (type, external)
  private

  character(len=*), parameter :: exact = "es0.9", rounded = "es0.5", coarse = "es0.2"
  integer, parameter :: columns = 120, rows = 64  ! of the picture

  public :: report_progress, report_failure, report_results

contains

  subroutine report_progress(share)
    real(wp), intent(in) :: share

    write (output_unit, "(a, f4.2, a)") '{"progress": ', share, "}"
    flush (output_unit)
  end subroutine report_progress

  !> The message is the solver's own, so it needs no escaping.
  subroutine report_failure(message)
    character(len=*), intent(in) :: message

    write (output_unit, "(3a)") '{"failed": "', message, '"}'
  end subroutine report_failure

  subroutine report_results(run, past)
    type(simulation_t), intent(in) :: run
    type(history_t), intent(in) :: past
    real(wp) :: seconds
    integer :: k

    call put('{"results": {')
    do k = 1, size(quantities)
      call put_number(trim(quantities(k)), past%means(k), ", ")
    end do
    call put_number("deposit_area", deposit_area(run), '}, "checks": {')
    if (allocated(run%body)) call put_checks(run)
    call cpu_time(seconds)
    call put_number("lowest_concentration", minval(run%particles%c), ", ")
    call put_number("highest_concentration", maxval(run%particles%c), ", ")
    call put_number("cells", real(run%grid%x%n*run%grid%y%n, wp), ", ")
    call put_number("steps", real(run%steps, wp), ", ")
    call put_number("cpu_seconds", seconds, '}, "history": {')
    associate (n => size(past%samples, 1))
      call put_list('"time": ', [((k - 0.5_wp)*run%given%time%duration/n, k=1, n)], exact)
    end associate
    do k = 1, size(quantities)
      call put_list(', "'//trim(quantities(k))//'": ', past%samples(:, k), rounded)
    end do
    call put("}")
    if (allocated(run%body)) call put_outlines(run)
    call put_picture(run)
    write (output_unit, "(a)") "}"
  end subroutine report_results

  pure real(wp) function deposit_area(run)
    type(simulation_t), intent(in) :: run

    deposit_area = 0
    if (allocated(run%body)) deposit_area = run%body%area - run%bare_area
  end function deposit_area

  !> What stuck should be what came in, less what the fluid has gained; the deposit has taken some of the fluid's room.
  subroutine put_checks(run)
    type(simulation_t), intent(in) :: run
    real(wp) :: gained

    gained = -shortfall(run%particles, run%grid, run%wall) - deposit_area(run)
    call put_number("deposited", run%deposited, ", ")
    call put_number("eroded", run%eroded, ", ")
    call put_number("unbalanced", run%particles%supplied - gained - run%deposited, ", ")
    call put_number("corrected", run%corrected, ", ")
    call put_number("covered_area", covered_area(run%grid, run%wall), ", ")
  end subroutine put_checks

  !> Where the body ends up: its bare outline, and the longest loop of the deposit's surface.
  subroutine put_outlines(run)
    type(simulation_t), intent(in) :: run
    real(wp), allocatable :: longest(:, :)
    integer, allocatable :: loop(:)
    logical :: left(size(run%body%patches))
    integer :: next

    allocate (longest(2, 0))
    left = .true.
    associate (from => run%body%surface%from, to => run%body%surface%to)
      do while (any(left))
        next = findloc(left, .true., 1)
        loop = [integer ::]
        do while (next > 0)
          loop = [loop, next]
          left(next) = .false.
          next = minloc(abs(from(1, :) - to(1, next)) + abs(from(2, :) - to(2, next)), 1, mask=left)
          if (next == 0) exit
          if (norm2(from(:, next) - to(:, loop(size(loop)))) > 1e-6_wp*run%grid%h) next = 0
        end do
        if (size(loop) > size(longest, 2)) longest = from(:, loop)
      end do
    end associate
    call put_points("body", run%given%outline)
    call put_points("outline", longest)

  contains

    subroutine put_points(name, points)
      character(len=*), intent(in) :: name
      real(wp), intent(in) :: points(:, :)
      real(wp) :: placed(2, size(points, 2))
      integer :: k

      do k = 1, size(points, 2)
        placed(:, k) = to_mesh(run%wall%pose, points(:, k))
      end do
      call put_list(', "'//name//'": {"x": ', placed(1, :), rounded)
      call put_list(', "y": ', placed(2, :), rounded)
      call put("}")
    end subroutine put_points

  end subroutine put_outlines

  !> Row by row from the bottom, around the body and its wake.
  subroutine put_picture(run)
    type(simulation_t), intent(in) :: run
    real(wp) :: low(2), high(2), xs(columns), ys(rows), reach
    integer :: k

    associate (x => run%grid%x, y => run%grid%y)
      low = [x%face(0), y%face(0)]
      high = [x%face(x%n), y%face(y%n)]
      if (allocated(run%body)) then
        reach = max(2.0_wp, 1.5_wp*maxval(norm2(run%given%outline, 1)))
        low = max(low, -reach*[merge(1.0_wp, 1.875_wp, run%given%flow%stream > 0), 1.0_wp])
        high = min(high, low + reach*[3.75_wp, 2.0_wp])
      end if
      xs = [(low(1) + (high(1) - low(1))*k/(columns - 1), k=0, columns - 1)]
      ys = [(low(2) + (high(2) - low(2))*k/(rows - 1), k=0, rows - 1)]
      call put_list(', "fields": {"x": ', xs, rounded)
      call put_list(', "y": ', ys, rounded)
      call put_list(', "vorticity": ', [resampled(run, vorticity(run), xs, ys)], coarse)
      call put_list(', "concentration": ', [resampled(run, run%particles%c(1:y%n, 1:x%n), xs, ys)], coarse)
    end associate
    call put("}")
  end subroutine put_picture

  subroutine put(text)
    character(len=*), intent(in) :: text

    write (output_unit, "(a)", advance="no") text
  end subroutine put

  subroutine put_number(name, number, then)
    character(len=*), intent(in) :: name, then
    real(wp), intent(in) :: number

    write (output_unit, "(3a, "//exact//", a)", advance="no") '"', name, '": ', number, then
  end subroutine put_number

  subroutine put_list(before, numbers, form)
    character(len=*), intent(in) :: before, form
    real(wp), intent(in) :: numbers(:)

    write (output_unit, "(2a, *("//form//", :, ','))", advance="no") before, "[", numbers
    call put("]")
  end subroutine put_list

end module reports
