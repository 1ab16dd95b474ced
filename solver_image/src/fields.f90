!> The final fields at the centres of the cells: as a VTK file, and as a coarse picture of the flow near the body.
module fields
  use basics, only: wp, failure_t, fail, bad_input
  use grids, only: axis_t
  use level_sets, only: distance
  use motions, only: to_body
  use simulations, only: simulation_t
  implicit none (type, external)
  private

  public :: open_vtk, write_vtk, vorticity, resampled

contains

  !> Before the run, so that a bad path does not waste one.
  subroutine open_vtk(path, unit, failure)
    character(len=*), intent(in) :: path
    integer, intent(out) :: unit
    type(failure_t), intent(inout) :: failure
    character(len=300) :: complaint
    integer :: status

    open (newunit=unit, file=path, status="replace", action="write", iostat=status, iomsg=complaint)
    if (status /= 0) call fail(failure, bad_input, "output%vtk: "//trim(complaint))
  end subroutine open_vtk

  subroutine write_vtk(unit, run)
    integer, intent(in) :: unit
    type(simulation_t), intent(in) :: run
    character(len=*), parameter :: numbers = "(6es16.7e3)"
    real(wp), allocatable :: distances(:, :)
    integer :: i, j

    associate (x => run%grid%x, y => run%grid%y, u => run%fluid%u, v => run%fluid%v)
      write (unit, "(a)") "# vtk DataFile Version 3.0", "Leadline deposition solver", "ASCII"
      write (unit, "(a)") "DATASET RECTILINEAR_GRID"
      write (unit, "(a, 3(1x, i0))") "DIMENSIONS", x%n + 1, y%n + 1, 1
      call coordinates("X", x%face)
      call coordinates("Y", y%face)
      call coordinates("Z", [0.0_wp])
      write (unit, "(a, i0, /, a)") "CELL_DATA ", x%n*y%n, "VECTORS velocity double"
      write (unit, numbers) (((u(j, i - 1) + u(j, i))/2, (v(j - 1, i) + v(j, i))/2, 0.0_wp, i=1, x%n), j=1, y%n)
      call scalars("pressure", run%fluid%p(1:y%n, 1:x%n))
      call scalars("vorticity", vorticity(run))
      call scalars("concentration", run%particles%c(1:y%n, 1:x%n))
      if (allocated(run%body)) then
        allocate (distances(y%n, x%n))
        do concurrent (j=1:y%n, i=1:x%n)
          distances(j, i) = distance(run%body%covered, to_body(run%wall%pose, [x%centre(i), y%centre(j)]))
        end do
        call scalars("distance", distances)
      end if
    end associate
    close (unit)

  contains

    subroutine coordinates(name, values)
      character(len=*), intent(in) :: name
      real(wp), intent(in) :: values(:)

      write (unit, "(2a, i0, a)") name, "_COORDINATES ", size(values), " double"
      write (unit, numbers) values
    end subroutine coordinates

    subroutine scalars(name, values)
      character(len=*), intent(in) :: name
      real(wp), intent(in) :: values(:, :)
      integer :: row

      write (unit, "(3a, /, a)") "SCALARS ", name, " double 1", "LOOKUP_TABLE default"
      write (unit, numbers) (values(row, :), row=1, size(values, 1))
    end subroutine scalars

  end subroutine write_vtk

  !> (ny, nx): the mean of each cell's corners.
  pure function vorticity(run)
    type(simulation_t), intent(in) :: run
    real(wp), allocatable :: vorticity(:, :), corners(:, :)
    integer :: i

    associate (nx => run%grid%x%n, ny => run%grid%y%n, u => run%fluid%u, v => run%fluid%v)
      allocate (corners(ny + 1, nx + 1))
      do i = 0, nx
        corners(:, i + 1) = (v(:ny, i + 1) - v(:ny, i))*run%grid%x%per_gap(i) &
                            - (u(1:, i) - u(:ny, i))*run%grid%y%per_gap
      end do
      vorticity = (corners(:ny, :nx) + corners(2:, :nx) + corners(:ny, 2:) + corners(2:, 2:))/4
    end associate
  end function vorticity

  !> Values (ny, nx) at every pair of some coordinates, as (xs, ys).
  pure function resampled(run, values, xs, ys)
    type(simulation_t), intent(in) :: run
    real(wp), intent(in) :: values(:, :), xs(:), ys(:)
    real(wp) :: resampled(size(xs), size(ys)), a, b
    integer :: column, row, i, j

    do row = 1, size(ys)
      call locate(run%grid%y, ys(row), j, b)
      do column = 1, size(xs)
        call locate(run%grid%x, xs(column), i, a)
        resampled(column, row) = dot_product([1 - b, b], matmul(values(j:j + 1, i:i + 1), [1 - a, a]))
      end do
    end do
  end function resampled

  pure subroutine locate(along, coordinate, cell, share)
    type(axis_t), intent(in) :: along
    real(wp), intent(in) :: coordinate
    integer, intent(out) :: cell
    real(wp), intent(out) :: share

    cell = max(count(along%centre(1:along%n - 1) <= coordinate), 1)
    share = min(max((coordinate - along%centre(cell))*along%per_gap(cell), 0.0_wp), 1.0_wp)
  end subroutine locate

end module fields
