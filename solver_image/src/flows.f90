!> Incompressible flow by finite volumes: central fluxes, and a projection after each stage.
module flows
  use, intrinsic :: iso_fortran_env, only: real32
  use basics, only: wp
  use grids, only: grid_t, axis_t
  use pressure, only: poisson_t, poisson, solve, narrowed
  use settings, only: settings_t
  use stages, only: stage_t
  implicit none (type, external)
  private

  ! Central fluxes wiggle where the wake meets long cells. Beyond so many fine cells, each adds viscosity along x.
  real(wp), parameter :: undamped = 4, damping = 0.1_wp

  type, public :: fluid_t
    real(wp), allocatable :: u(:, :), v(:, :), p(:, :)
    real(wp) :: viscosity
    real(wp), allocatable, private :: next_u(:, :), next_v(:, :), rate_u(:, :), rate_v(:, :)
    real(real32), allocatable, private :: change(:, :)  ! (ny, nx): of pressure, times the time for which it acts
    real(wp), allocatable, private :: inflow(:), in_cells(:), at_faces(:)  ! the last two: viscosity along x
    real(wp), private :: stream, lid
    logical, private :: closed, walled
    type(poisson_t), private :: solver
  end type fluid_t

  public :: start_flow, predict, project, fastest_crossing

contains

  !> `wake` is where the body ends. A small eddy there starts vortices at the same time for every shape.
  subroutine start_flow(fluid, grid, given, wake)
    type(fluid_t), intent(out) :: fluid
    type(grid_t), intent(in) :: grid
    type(settings_t), intent(in) :: given
    real(wp), intent(in), optional :: wake
    real(wp), allocatable :: height(:)
    integer :: i

    associate (nx => grid%x%n, ny => grid%y%n, y => grid%y, stream => given%flow%stream)
      allocate (fluid%u(0:ny + 1, 0:nx + 1), source=0.0_wp)
      allocate (fluid%v, fluid%p, fluid%next_u, fluid%next_v, fluid%rate_u, fluid%rate_v, source=fluid%u)
      allocate (fluid%change(ny, nx))
      fluid%viscosity = 1/given%flow%reynolds
      fluid%stream = stream
      fluid%lid = given%flow%lid
      fluid%closed = given%domain%kind == "box"
      fluid%walled = given%domain%kind /= "open"
      allocate (fluid%in_cells(0:nx + 1), fluid%at_faces(0:nx))
      fluid%in_cells(:) = fluid%viscosity + damping*stream*max(grid%x%width - undamped*grid%h, 0.0_wp)
      fluid%at_faces(:) = (fluid%in_cells(:nx) + fluid%in_cells(1:))/2
      fluid%inflow = spread(stream, 1, ny)
      if (given%domain%kind == "channel") then  ! each cell's mean of the parabola
        height = (y%face - y%face(0))/(y%face(ny) - y%face(0))
        associate (low => height(:ny), high => height(2:))
          fluid%inflow = stream*(3*(low + high) - 2*(low**2 + low*high + high**2))
        end associate
      end if
      do i = 0, nx
        fluid%u(1:ny, i) = fluid%inflow
        if (.not. present(wake) .or. i == 0) cycle
        associate (squared => (grid%x%centre(i) - wake - 1)**2 + y%face(1:ny - 1)**2)
          fluid%v(1:ny - 1, i) = 0.5_wp*stream*exp(-min(2*squared, 50.0_wp))
        end associate
      end do
    end associate
    fluid%solver = poisson(grid)
    call project(fluid, grid, 1.0_wp)
    fluid%p = 0
  end subroutine start_flow

  !> Advances the velocity under the old pressure.
  subroutine predict(fluid, grid, stage)
    type(fluid_t), intent(inout) :: fluid
    type(grid_t), intent(in) :: grid
    type(stage_t), intent(in) :: stage
    real(wp) :: carried

    associate (nx => grid%x%n, ny => grid%y%n, u => fluid%u, v => fluid%v)
      call momentum(ny, nx, grid%y, grid%x, stage, fluid%viscosity, fluid%in_cells, fluid%at_faces, u, v, fluid%p, &
                    fluid%rate_u, fluid%rate_v, fluid%next_u, fluid%next_v)
      fluid%next_u(1:ny, 0) = fluid%inflow
      if (.not. fluid%closed) then  ! the stream carries the flow out, and as much leaves as enters
        carried = stage%length*fluid%stream*grid%x%per_width(nx)
        associate (outflow => fluid%next_u(1:ny, nx), heights => grid%y%width(1:ny))
          outflow = u(1:ny, nx) - carried*(u(1:ny, nx) - u(1:ny, nx - 1))
          outflow = outflow + sum((fluid%inflow - outflow)*heights)/sum(heights)
        end associate
      end if
    end associate
    call swap(fluid%u, fluid%next_u)
    call swap(fluid%v, fluid%next_v)
  end subroutine predict

  pure subroutine momentum(ny, nx, y, x, stage, nu, in_cells, at_faces, u, v, p, rate_u, rate_v, next_u, next_v)
    integer, intent(in) :: ny, nx
    type(axis_t), intent(in) :: y, x
    type(stage_t), intent(in) :: stage
    real(wp), intent(in) :: nu, in_cells(0:nx + 1), at_faces(0:nx)
    real(wp), dimension(0:ny + 1, 0:nx + 1), intent(in) :: u, v, p
    real(wp), dimension(0:ny + 1, 0:nx + 1), intent(inout) :: rate_u, rate_v, next_u, next_v
    real(wp) :: across(0:ny), behind(ny), ahead(ny), lower(ny), per_width(0:ny + 1), per_gap(0:ny), share, rate, flux
    integer :: i, j

    per_width = y%per_width
    per_gap = y%per_gap
    lower = y%width(1:ny)*per_gap(1:)/2  ! a cell's share of the face of the volume above it
    do i = 0, nx - 1
      ahead = (u(1:ny, i) + u(1:ny, i + 1))**2/4 - in_cells(i + 1)*x%per_width(i + 1)*(u(1:ny, i + 1) - u(1:ny, i))
      if (i > 0) then
        share = x%width(i)*x%per_gap(i)/2
        across = (share*v(:ny, i) + (1 - share)*v(:ny, i + 1))*(u(:ny, i) + u(1:, i))/2 &
                 - nu*per_gap*(u(1:, i) - u(:ny, i))
        do j = 1, ny
          rate = (behind(j) - ahead(j))*x%per_gap(i) + (across(j - 1) - across(j))*per_width(j)
          next_u(j, i) = u(j, i) + stage%now*rate + stage%before*rate_u(j, i) &
                         - stage%length*x%per_gap(i)*(p(j, i + 1) - p(j, i))
          rate_u(j, i) = rate
        end do
      end if
      behind = ahead
    end do
    do i = 0, nx
      do j = 1, ny - 1
        flux = lower(j)*u(j, i) + (1 - lower(j))*u(j + 1, i)
        ahead(j) = flux*(v(j, i) + v(j, i + 1))/2 - at_faces(i)*x%per_gap(i)*(v(j, i + 1) - v(j, i))
      end do
      if (i > 0) then
        across(1:) = (v(:ny - 1, i) + v(1:ny, i))**2/4 - nu*per_width(1:ny)*(v(1:ny, i) - v(:ny - 1, i))
        do j = 1, ny - 1
          rate = (behind(j) - ahead(j))*x%per_width(i) + (across(j) - across(j + 1))*per_gap(j)
          next_v(j, i) = v(j, i) + stage%now*rate + stage%before*rate_v(j, i) &
                         - stage%length*per_gap(j)*(p(j + 1, i) - p(j, i))
          rate_v(j, i) = rate
        end do
      end if
      behind = ahead
    end do
  end subroutine momentum

  !> Removes the divergence by a change of pressure that acts for `time`, and then sets the values beyond the sides.
  subroutine project(fluid, grid, time)
    type(fluid_t), intent(inout) :: fluid
    type(grid_t), intent(in) :: grid
    real(wp), intent(in) :: time
    integer :: i

    associate (nx => grid%x%n, ny => grid%y%n, u => fluid%u, v => fluid%v, change => fluid%change)
      do i = 1, nx
        change(:, i) = narrowed((u(1:ny, i) - u(1:ny, i - 1))*grid%x%per_width(i) &
                                + (v(1:ny, i) - v(:ny - 1, i))*grid%y%per_width(1:ny))
      end do
      call solve(fluid%solver, ny, nx, fluid%change)
      do i = 1, nx
        if (i < nx) u(1:ny, i) = u(1:ny, i) - (change(:, i + 1) - change(:, i))*grid%x%per_gap(i)
        v(1:ny - 1, i) = v(1:ny - 1, i) - (change(2:ny, i) - change(1:ny - 1, i))*grid%y%per_gap(1:ny - 1)
        fluid%p(1:ny, i) = fluid%p(1:ny, i) + change(:, i)*(1/time)
      end do
      u(0, :) = merge(-1, 1, fluid%walled)*u(1, :)
      u(ny + 1, :) = merge(-1, 1, fluid%walled)*u(ny, :) + 2*fluid%lid
      v(:, 0) = -v(:, 1)
      v(:, nx + 1) = merge(-1, 1, fluid%closed)*v(:, nx)
    end associate
  end subroutine project

  !> The most cells that the flow crosses in unit time. It is not finite if the flow is not.
  pure real(wp) function fastest_crossing(fluid, grid) result(fastest)
    type(fluid_t), intent(in) :: fluid
    type(grid_t), intent(in) :: grid
    real(wp) :: most(grid%y%n)
    integer :: i

    most = 0
    associate (ny => grid%y%n)
      do i = 1, grid%x%n
        most = max(most, abs(fluid%u(1:ny, i))*grid%x%per_gap(i) + abs(fluid%v(1:ny, i))*grid%y%per_gap(1:))
      end do
    end associate
    fastest = maxval(most) + 0*fluid%p(1, 1)  ! max may pass over a NaN, but the direct solve spreads one everywhere
  end function fastest_crossing

  pure subroutine swap(a, b)
    real(wp), allocatable, intent(inout) :: a(:, :), b(:, :)
    real(wp), allocatable :: held(:, :)

    call move_alloc(a, held)
    call move_alloc(b, a)
    call move_alloc(held, b)
  end subroutine swap

end module flows
