!> What a run is told, and the checks on it. Lengths are in D, speeds in U and concentrations in that of the stream.
module settings
  use basics, only: wp, failure_t, fail, brief, bad_input
  use namelists, only: read_group
  implicit none (type, external)
  private

  integer, parameter, public :: most_points = 10000

  type, public :: domain_t
    character(len=16) :: kind = "open"  ! open: slip sides; channel: walls and a parabolic inflow; box: closed
    real(wp) :: left = -8, right = 14, bottom = -8, top = 8
    real(wp) :: casing = 0  ! the radius of a fixed round wall about the origin; 0 for none
  end type domain_t

  type, public :: mesh_t
    real(wp) :: cells = 24  ! in one D, near the body
    real(wp) :: stretch = 1.08_wp  ! the largest ratio of neighbouring cells further out
    real(wp) :: wake = 0.5_wp  ! how far the fine cells go on downstream
    real(wp) :: shift(2) = 0  ! of the mesh against the body, in cells
  end type mesh_t

  type, public :: flow_t
    real(wp) :: reynolds = 100
    real(wp) :: stream = 1  ! the mean speed of the inflow: a steady translation, as the body sees it
    real(wp) :: lid = 0  ! the speed of a box's top
  end type flow_t

  type, public :: motion_t
    real(wp) :: spin = 0  ! the speed at D/2 from the pivot, anticlockwise
    real(wp) :: angle = 0  ! at the start, in degrees anticlockwise
    real(wp) :: surge = 0, heave = 0, pitch = 0  ! amplitudes along x, along y, and in degrees
    real(wp) :: frequency = 0.2_wp  ! in U/D
  end type motion_t

  type, public :: particles_t
    real(wp) :: schmidt = 1
    real(wp) :: damkohler = 10
    real(wp) :: loading = 0.05_wp  ! the stream's concentration over the deposit's density; 0 leaves the shape as it is
    real(wp) :: erosion = 0.006_wp  ! the deposit's speed of retreat for each unit of wall shear
  end type particles_t

  type, public :: time_t
    real(wp) :: unit = 2  ! D/U, in seconds
    real(wp) :: duration = 100, window = 20  ! in seconds; means are over the last `window`
    real(wp) :: step = 0  ! in seconds; 0 follows the flow
  end type time_t

  type, public :: output_t
    integer :: samples = 200  ! in each history
    character(len=4096) :: vtk = ""  ! a file for the final fields
  end type output_t

  type, public :: settings_t
    type(domain_t) :: domain
    type(mesh_t) :: mesh
    type(flow_t) :: flow
    type(motion_t) :: motion
    type(particles_t) :: particles
    type(time_t) :: time
    type(output_t) :: output
    character(len=:), allocatable :: outline_file
    real(wp), allocatable :: outline(:, :)  ! (2, n); none for a flow without a body
  end type settings_t

  type :: outline_t
    character(len=4096) :: file
    real(wp) :: points(2*most_points + 2)  ! x and y in turn, instead of a file; the last pair shows an excess
  end type outline_t

  public :: read_settings

contains

  subroutine read_settings(unit, given, failure)
    integer, intent(in) :: unit
    type(settings_t), intent(out) :: given
    type(failure_t), intent(inout) :: failure
    real(wp), parameter :: unset = -huge(1.0_wp)
    type(domain_t) :: domain
    type(mesh_t) :: mesh
    type(flow_t) :: flow
    type(motion_t) :: motion
    type(particles_t) :: particles
    type(time_t) :: time
    type(output_t) :: output
    type(outline_t), allocatable :: outline
    integer :: status, numbers
    character(len=200) :: complaint
    character(len=:), allocatable :: group
    namelist /case/ domain, mesh, flow, motion, particles, time, output, outline

    call read_group(unit, group, failure)
    if (failure%status /= 0) return
    allocate (outline)
    outline%file = ""
    outline%points = unset
    read (group, nml=case, iostat=status, iomsg=complaint)
    numbers = findloc(outline%points >= unset .and. outline%points <= unset, .false., 1, back=.true.)
    if (numbers > 2*most_points) then
      call fail(failure, bad_input, "outline%points: give at most "//brief(real(most_points, wp))//" points")
    else if (status /= 0) then
      call fail(failure, bad_input, "cannot read the input ("//trim(complaint)//"); give known names, texts in "// &
                "quotes and decimal points")
    end if
    if (failure%status /= 0) return
    if (mod(numbers, 2) /= 0 .or. (numbers > 0 .and. outline%file /= "")) then
      call fail(failure, bad_input, "outline%points: give pairs of x and y, and no outline%file beside them")
    end if
    given = settings_t(domain, mesh, flow, motion, particles, time, output)
    given%outline_file = trim(outline%file)
    given%outline = reshape(outline%points, [2, numbers/2])
    call check(given, failure)
  end subroutine read_settings

  subroutine check(given, failure)
    type(settings_t), intent(in) :: given
    type(failure_t), intent(inout) :: failure

    associate (domain => given%domain, motion => given%motion, particles => given%particles, time => given%time)
      if (all(domain%kind /= ["open   ", "channel", "box    "])) then
        call fail(failure, bad_input, "domain%kind: give open, channel or box")
      end if
      call within("domain%left", domain%left, -1e3_wp, 1e3_wp)
      call within("domain%right", domain%right, domain%left + 0.1_wp, 1e3_wp)
      call within("domain%bottom", domain%bottom, -1e3_wp, 1e3_wp)
      call within("domain%top", domain%top, domain%bottom + 0.1_wp, 1e3_wp)
      call within("domain%casing", domain%casing, 0.0_wp, 1e3_wp)
      call within("mesh%cells", given%mesh%cells, 4.0_wp, 1e3_wp)
      call within("mesh%stretch", given%mesh%stretch, 1.0_wp, 1.3_wp)
      call within("mesh%wake", given%mesh%wake, 0.0_wp, 1e3_wp)
      call within("mesh%shift(1)", given%mesh%shift(1), -1.0_wp, 1.0_wp)
      call within("mesh%shift(2)", given%mesh%shift(2), -1.0_wp, 1.0_wp)
      call within("flow%reynolds", given%flow%reynolds, 0.1_wp, 1e4_wp)
      call within("flow%stream", given%flow%stream, 0.0_wp, merge(0.0_wp, 10.0_wp, domain%kind == "box"))
      call within("flow%lid", given%flow%lid, 0.0_wp, merge(10.0_wp, 0.0_wp, domain%kind == "box"))
      call within("motion%spin", motion%spin, -10.0_wp, 10.0_wp)
      call within("motion%angle", motion%angle, -360.0_wp, 360.0_wp)
      call within("motion%surge", motion%surge, -10.0_wp, 10.0_wp)
      call within("motion%heave", motion%heave, -10.0_wp, 10.0_wp)
      call within("motion%pitch", motion%pitch, -360.0_wp, 360.0_wp)
      call within("motion%frequency", motion%frequency, 0.0_wp, 10.0_wp)
      call within("particles%schmidt", particles%schmidt, 0.01_wp, 100.0_wp)
      call within("particles%damkohler", particles%damkohler, 0.0_wp, 1e9_wp)
      call within("particles%loading", particles%loading, 0.0_wp, 0.9_wp)
      call within("particles%erosion", particles%erosion, 0.0_wp, 1.0_wp)
      call within("time%unit", time%unit, 1e-6_wp, 1e6_wp)
      call within("time%duration", time%duration, 1e-6_wp*time%unit, 1e5_wp*time%unit)
      call within("time%window", time%window, 1e-6_wp*time%duration, time%duration)
      call within("time%step", time%step, 0.0_wp, time%duration)
      call within("output%samples", real(given%output%samples, wp), 1.0_wp, 1e4_wp)
    end associate

  contains

    subroutine within(name, number, low, high)
      character(len=*), intent(in) :: name
      real(wp), intent(in) :: number, low, high

      if (number >= low .and. number <= high) return
      call fail(failure, bad_input, name//": is "//brief(number)//"; give "//brief(low)//" to "//brief(high))
    end subroutine within

  end subroutine check

end module settings
