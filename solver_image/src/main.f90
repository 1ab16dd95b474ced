!> `deposition [INPUT]`: runs the case in a namelist file, or on standard input, and prints JSON.
program main
  use, intrinsic :: iso_fortran_env, only: input_unit, error_unit
  use basics, only: wp, failure_t, fail, bad_input
  use fields, only: open_vtk, write_vtk
  use histories, only: history_t, history, record
  use outlines, only: read_outline, closed_outline
  use reports, only: report_progress, report_failure, report_results
  use settings, only: settings_t, read_settings
  use simulations, only: simulation_t, quantities, start, advance
  implicit none (type, external)

  integer, parameter :: progress_lines = 50
  type(failure_t) :: failure
  type(settings_t) :: given
  type(simulation_t) :: run
  type(history_t) :: past
  real(wp) :: step, means(size(quantities))
  integer :: vtk, reported

  call read_settings(input(), given, failure)
  call stop_if_failed()
  if (given%outline_file /= "") call read_outline(given%outline_file, given%outline, failure)
  call stop_if_failed()
  if (size(given%outline) > 0) call closed_outline(given%outline, failure)
  call stop_if_failed()
  call start(run, given, failure)
  call stop_if_failed()
  if (given%output%vtk /= "") call open_vtk(trim(given%output%vtk), vtk, failure)
  call stop_if_failed()

  past = history(run%end_time, given%time%window/given%time%unit, given%output%samples, size(quantities))
  reported = 0
  do while (run%time < run%end_time*(1 - 1e-12_wp))
    call advance(run, step, means, failure)
    call stop_if_failed()
    call record(past, run%time - step, run%time, means)
    if (floor(progress_lines*run%time/run%end_time) <= reported) cycle
    reported = floor(progress_lines*run%time/run%end_time)
    call report_progress(run%time/run%end_time)
  end do
  if (given%output%vtk /= "") call write_vtk(vtk, run)
  call report_results(run, past)

contains

  integer function input() result(unit)
    character(len=4096) :: path
    character(len=300) :: complaint
    integer :: status

    unit = input_unit
    if (command_argument_count() == 0) return
    call get_command_argument(1, path)
    open (newunit=unit, file=trim(path), status="old", action="read", iostat=status, iomsg=complaint)
    if (status /= 0) call fail(failure, bad_input, trim(complaint)//"; usage: deposition [INPUT]")
    call stop_if_failed()
  end function input

  subroutine stop_if_failed()
    if (failure%status == 0) return
    write (error_unit, "(2a)") "error: ", failure%message
    if (failure%status /= bad_input) call report_failure(failure%message)
    stop failure%status, quiet=.true.
  end subroutine stop_if_failed

end program main
