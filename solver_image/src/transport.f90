!> The particles' concentration, carried and diffused by finite volumes with third-order upwind fluxes.
module transport
  use basics, only: wp
  use grids, only: grid_t, axis_t
  use stages, only: stage_t
  implicit none (type, external)
  private

  type, public :: suspension_t
    real(wp), allocatable :: c(:, :)
    real(wp) :: diffusivity
    real(wp) :: supplied = 0  ! the mass that has come in through the sides, less what has left
    real(wp), allocatable, private :: rate(:, :)
    real(wp), private :: supply = 0
    logical, private :: closed
  end type suspension_t

  public :: suspension, carry

contains

  pure type(suspension_t) function suspension(grid, diffusivity, closed)
    type(grid_t), intent(in) :: grid
    real(wp), intent(in) :: diffusivity
    logical, intent(in) :: closed

    allocate (suspension%c(0:grid%y%n + 1, 0:grid%x%n + 1), source=1.0_wp)
    allocate (suspension%rate(grid%y%n, grid%x%n), source=0.0_wp)
    suspension%diffusivity = diffusivity
    suspension%closed = closed
  end function suspension

  !> Every cell takes part, those in the solid too: the velocity has no divergence anywhere.
  pure subroutine carry(particles, grid, u, v, stage)
    type(suspension_t), intent(inout) :: particles
    type(grid_t), intent(in) :: grid
    real(wp), intent(in), contiguous :: u(0:, 0:), v(0:, 0:)
    type(stage_t), intent(in) :: stage
    real(wp) :: supply

    associate (nx => grid%x%n, ny => grid%y%n, c => particles%c)
      c(0, :) = c(1, :)
      c(ny + 1, :) = c(ny, :)
      c(:, 0) = merge(c(:, 1), 1.0_wp, particles%closed)
      c(:, nx + 1) = c(:, nx)
      call advance(ny, nx, grid%y, grid%x, stage, particles%diffusivity, u, v, c, particles%rate, supply)
    end associate
    particles%supplied = particles%supplied + stage%now*supply + stage%before*particles%supply
    particles%supply = supply
  end subroutine carry

  pure subroutine advance(ny, nx, y, x, stage, diffusivity, u, v, c, rate, supply)
    integer, intent(in) :: ny, nx
    type(axis_t), intent(in) :: y, x
    type(stage_t), intent(in) :: stage
    real(wp), intent(in) :: diffusivity, u(0:ny + 1, 0:nx + 1), v(0:ny + 1, 0:nx + 1)
    real(wp), intent(inout) :: c(0:ny + 1, 0:nx + 1), rate(ny, nx)
    real(wp), intent(out) :: supply
    real(wp) :: behind(ny), ahead(ny), across(0:ny), new(ny), old(ny)
    integer :: i

    behind = u(1:ny, 0)*c(1:ny, 0) - diffusivity*x%per_gap(0)*(c(1:ny, 1) - c(1:ny, 0))
    supply = sum(behind*y%width(1:ny))
    across = 0
    old = c(1:ny, 0)  ! the column before, as it was
    do i = 1, nx
      ahead = flux(u(1:ny, i), diffusivity*x%per_gap(i), old, c(1:ny, i), c(1:ny, i + 1), c(1:ny, min(i + 2, nx + 1)))
      across(1:ny - 1) = flux(v(1:ny - 1, i), diffusivity*y%per_gap(1:ny - 1), &
                              c(:ny - 2, i), c(1:ny - 1, i), c(2:ny, i), c(3:, i))
      new = (behind - ahead)*x%per_width(i) + (across(:ny - 1) - across(1:))*y%per_width(1:ny)
      old = c(1:ny, i)
      c(1:ny, i) = old + stage%now*new + stage%before*rate(:, i)
      rate(:, i) = new
      behind = ahead
    end do
    supply = supply - sum(behind*y%width(1:ny))
  end subroutine advance

  !> Through the face between b and c, of four cells in a row.
  elemental real(wp) function flux(speed, conductance, a, b, c, d)
    real(wp), intent(in) :: speed, conductance, a, b, c, d

    flux = (speed*(7*(b + c) - (a + d)) + abs(speed)*(d - a + 3*(b - c)))*(1/12.0_wp) - conductance*(c - b)
  end function flux

end module transport
