!> What passes between the fluid and the body's surface: particles that stick, and shear that wears them off.
!>
!> Particles stick at the rate k C, and the surface advances at V, so along its normal Dm dC/dn = (k - V) C. That ties
!> the concentration at the wall to that at a probe in the fluid, and continues it into the cells just inside.
module deposition
  use basics, only: wp, turned
  use bodies, only: body_t, band, bend
  use flows, only: fluid_t
  use grids, only: grid_t, interpolated, position, at_centres, at_u, at_v
  use level_sets, only: normal
  use motions, only: pose_t, to_body, to_mesh, rigid_velocity
  use transport, only: suspension_t
  use walls, only: wall_t
  implicit none (type, external)
  private

  real(wp), parameter :: probe = 1.0_wp, near_probe = 1.0_wp, far_probe = 2.0_wp  ! in cells: for C, and two for shear
  real(wp), parameter :: thin_deposit = 0.02_wp  ! erosion fades out below this thickness

  type, public :: kinetics_t
    real(wp) :: sticking  ! k
    real(wp) :: loading  ! the thickness that a unit of mass makes
    real(wp) :: erosion
  end type kinetics_t

  !> Totals over the surface, in unit time.
  type, public :: exchange_t
    real(wp) :: gross = 0, eroded = 0
    real(wp) :: absorbed = 0  ! what the fluid loses by diffusion: the gross, less what the advancing surface sweeps up
    real(wp) :: shear = 0  ! a mean
  end type exchange_t

  public :: fill_ghosts, exchange, shortfall, restore_balance, covered_area

contains

  !> The concentration at the wall, and its slope there, from that at the probe. A surface that advances at V bends the
  !> profile as a curvature of V/Dm would, so `bending` is the sum of both.
  pure subroutine at_wall(kinetics, diffusivity, h, curvature, probed, concentration, slope, bending)
    type(kinetics_t), intent(in) :: kinetics
    real(wp), intent(in) :: diffusivity, h, curvature, probed
    real(wp), intent(out) :: concentration, slope, bending

    bending = curvature + kinetics%loading*kinetics%sticking*max(balanced(curvature), 0.0_wp)/diffusivity
    bending = min(bending, 0.5_wp/h)
    concentration = balanced(bending)
    slope = (probed - concentration)/curved(probe*h, bending)

  contains

    pure real(wp) function balanced(bent)
      real(wp), intent(in) :: bent
      real(wp) :: a

      a = kinetics%sticking*curved(probe*h, bent)/diffusivity
      balanced = 2*probed/(1 + a + sqrt(max((1 + a)**2 - 4*a*kinetics%loading*probed, 0.0_wp)))
    end function balanced

  end subroutine at_wall

  !> The rise in concentration over a distance from a curved wall, for a unit slope at the wall.
  pure real(wp) function curved(length, curvature)
    real(wp), intent(in) :: length, curvature

    curved = length*(1 - curvature*length/2)
  end function curved

  pure subroutine fill_ghosts(particles, grid, wall, solid, kinetics)
    type(suspension_t), intent(inout) :: particles
    type(grid_t), intent(in) :: grid
    type(wall_t), intent(in) :: wall
    type(body_t), intent(in) :: solid
    type(kinetics_t), intent(in) :: kinetics
    real(wp) :: ghosts(wall%low(1):wall%high(1), wall%low(2):wall%high(2))
    real(wp) :: foot(2), outwards(2), curvature, probed, concentration, slope, bending
    integer :: i, j

    do i = wall%low(2), wall%high(2)
      do j = wall%low(1), wall%high(1)
        ghosts(j, i) = particles%c(j, i)
        associate (depth => -wall%phi(j, i))
          if (depth < 0 .or. depth > band*grid%h) cycle
          foot = to_body(wall%pose, position(grid, at_centres, j, i))
          outwards = normal(solid%covered, foot)
          foot = foot + depth*outwards
          curvature = bend(solid, foot, outwards)
          probed = interpolated(grid, particles%c, at_centres, to_mesh(wall%pose, foot + probe*grid%h*outwards))
          call at_wall(kinetics, particles%diffusivity, grid%h, curvature, probed, concentration, slope, bending)
          ghosts(j, i) = concentration + slope*curved(-depth, bending)
        end associate
      end do
    end do
    particles%c(wall%low(1):wall%high(1), wall%low(2):wall%high(2)) = ghosts
  end subroutine fill_ghosts

  !> Adds what each patch gains and loses in a time `step` to its thickness. Eroded matter leaves as flakes.
  pure subroutine exchange(solid, grid, pose, fluid, particles, kinetics, step, totals)
    type(body_t), intent(inout) :: solid
    type(grid_t), intent(in) :: grid
    type(pose_t), intent(in) :: pose
    type(fluid_t), intent(in) :: fluid
    type(suspension_t), intent(in) :: particles
    type(kinetics_t), intent(in) :: kinetics
    real(wp), intent(in) :: step
    type(exchange_t), intent(out) :: totals
    real(wp) :: foot(2), outwards(2), shear, probed, concentration, slope, bending, thickness, retreat, advance
    integer :: k

    do k = 1, size(solid%patches)
      associate (patch => solid%patches(k), h => grid%h)
        foot = to_mesh(pose, patch%centre)
        outwards = turned(patch%normal, pose%turn)
        ! The slope at the wall of the parabola through the wall and both probes.
        shear = fluid%viscosity*abs(slip(near_probe*h)*far_probe**2 - slip(far_probe*h)*near_probe**2) &
                /(near_probe*far_probe*(far_probe - near_probe)*h)
        totals%shear = totals%shear + shear*patch%length
        if (kinetics%sticking <= 0) cycle
        probed = interpolated(grid, particles%c, at_centres, foot + probe*h*outwards)
        call at_wall(kinetics, particles%diffusivity, h, patch%curvature, probed, concentration, slope, bending)
        thickness = max(patch%thickness + patch%gathered, 0.0_wp)
        retreat = min(kinetics%erosion*shear*thickness/sqrt(thickness**2 + thin_deposit**2), thickness/step)
        advance = kinetics%loading*kinetics%sticking*concentration - retreat
        patch%gathered = patch%gathered + step*advance
        totals%gross = totals%gross + patch%length*kinetics%sticking*concentration
        totals%absorbed = totals%absorbed + patch%length*(kinetics%sticking - advance)*concentration
        if (kinetics%loading > 0) totals%eroded = totals%eroded + patch%length*retreat/kinetics%loading
      end associate
    end do
    totals%shear = totals%shear/sum(solid%patches%length)

  contains

    !> The fluid's speed along the wall, against the solid's, at a height above it.
    pure real(wp) function slip(height)
      real(wp), intent(in) :: height
      real(wp) :: point(2), relative(2)

      point = foot + height*outwards
      relative = [interpolated(grid, fluid%u, at_u, point), interpolated(grid, fluid%v, at_v, point)] &
                 - rigid_velocity(pose, point)
      slip = outwards(1)*relative(2) - outwards(2)*relative(1)
    end function slip

  end subroutine exchange

  !> The share of a cell that is fluid, smoothed over two cells so that sums change smoothly as the body moves.
  elemental real(wp) function fluid_share(cells)
    real(wp), intent(in) :: cells
    real(wp) :: within

    within = min(max(cells, -1.0_wp), 1.0_wp)
    fluid_share = 0.5_wp + within*(1 - abs(within)/2)
  end function fluid_share

  !> The solid's area, as the mesh sees it.
  pure real(wp) function covered_area(grid, wall)
    type(grid_t), intent(in) :: grid
    type(wall_t), intent(in) :: wall

    covered_area = grid%h**2*sum(1 - fluid_share(wall%phi(wall%low(1):wall%high(1), wall%low(2):wall%high(2))/grid%h))
  end function covered_area

  !> The mass that the fluid lacks, against the stream's concentration.
  pure real(wp) function shortfall(particles, grid, wall)
    type(suspension_t), intent(in) :: particles
    type(grid_t), intent(in) :: grid
    type(wall_t), intent(in) :: wall
    real(wp) :: rows(grid%y%n)
    integer :: i

    rows = 0
    associate (ny => grid%y%n, low => wall%low(1), high => wall%high(1))
      do i = 1, grid%x%n
        rows = rows + (1 - particles%c(1:ny, i))*grid%x%width(i)
        if (i < wall%low(2) .or. i > wall%high(2)) cycle
        rows(low:high) = rows(low:high) &
                         - (1 - particles%c(low:high, i))*grid%h*(1 - fluid_share(wall%phi(low:high, i)*(1/grid%h)))
      end do
      shortfall = sum(rows*grid%y%width(1:ny))
    end associate
  end function shortfall

  !> Cells that the wall covers and uncovers do not conserve mass. This gives the cells along it `missing` more.
  pure subroutine restore_balance(particles, grid, wall, missing)
    type(suspension_t), intent(inout) :: particles
    type(grid_t), intent(in) :: grid
    type(wall_t), intent(in) :: wall
    real(wp), intent(in) :: missing
    real(wp), dimension(wall%low(1):wall%high(1), wall%low(2):wall%high(2)) :: cells, weights

    associate (c => particles%c(wall%low(1):wall%high(1), wall%low(2):wall%high(2)))
      cells = wall%phi(wall%low(1):wall%high(1), wall%low(2):wall%high(2))*(1/grid%h)
      weights = max(1 - abs(cells - 0.5_wp)/1.5_wp, 0.0_wp)
      c = c + weights*(missing/(grid%h**2*sum(weights*fluid_share(cells))))
    end associate
  end subroutine restore_balance

end module deposition
