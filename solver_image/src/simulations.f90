!> One run: setting it up, and its time step.
module simulations
  use basics, only: wp, pi, failure_t, fail, brief, cross, turned, bad_input, leaves_domain, unstable, diverged, &
                    overgrown
  use bodies, only: body_t, body, band, check_thickness, is_due_to_grow, grow
  use deposition, only: kinetics_t, exchange_t, fill_ghosts, exchange, shortfall, restore_balance
  use flows, only: fluid_t, start_flow, predict, project, fastest_crossing
  use grids, only: grid_t, axis
  use level_sets, only: level_set_t, level_set
  use motions, only: pose_t, pose_at, moves, swept_box
  use settings, only: settings_t
  use stages, only: stage_t, stages_of
  use transport, only: suspension_t, suspension, carry
  use walls, only: wall_t, place, hold
  implicit none (type, external)
  private

  real(wp), parameter :: most_cells = 2e6_wp, most_rows = 2000, most_steps = 1e8_wp
  real(wp), parameter :: courant = 1.7_wp, highest_courant = 1.75_wp  ! the scheme is stable up to the root of 3
  real(wp), parameter :: wildest = 30  ! a speed this many times that of the stream, lid and body is no flow
  real(wp), parameter :: densest = 1.5_wp  ! particles never gather above 1, so this is a layer far below the mesh

  !> What a step reports. Forces are coefficients, 2 F / (ρ U² D), and rates are in units of C U D.
  character(len=*), parameter, public :: quantities(7) = [character(len=16) :: &
    "deposition_rate", "gross_deposition", "erosion", "drag", "lift", "torque", "wall_shear"]

  type, public :: simulation_t
    type(settings_t) :: given
    type(grid_t) :: grid
    type(fluid_t) :: fluid
    type(suspension_t) :: particles
    type(kinetics_t) :: kinetics
    type(body_t), allocatable :: body
    type(wall_t) :: wall, casing
    real(wp) :: time = 0, end_time  ! in D/U
    integer :: steps = 0
    real(wp) :: room = 0  ! the thickest deposit that the fine cells hold
    real(wp) :: driving_speed
    real(wp) :: deposited = 0, eroded = 0, corrected = 0  ! masses so far
    real(wp) :: bare_area = 0
    real(wp), private :: expected = 0  ! what the fluid's shortfall would be, had nothing been supplied
    real(wp), private :: swept = 0  ! the mass in the fluid that the deposit has gathered but not yet covered
  end type simulation_t

  public :: start, advance

contains

  subroutine start(run, given, failure)
    type(simulation_t), intent(out) :: run
    type(settings_t), intent(in) :: given
    type(failure_t), intent(inout) :: failure
    real(wp) :: fine(2, 2), ends(2, 2), h, peclet, stretch_across
    type(pose_t) :: pose

    run%given = given
    run%end_time = given%time%duration/given%time%unit
    peclet = given%flow%reynolds*given%particles%schmidt
    run%kinetics = kinetics_t(given%particles%damkohler/peclet, given%particles%loading, given%particles%erosion)
    run%driving_speed = max(1.5_wp*given%flow%stream, given%flow%lid)
    h = 1/given%mesh%cells
    ends = reshape([given%domain%left, given%domain%bottom, given%domain%right, given%domain%top], [2, 2])
    fine = ends
    if (size(given%outline) > 0) then
      pose = pose_at(given%motion, 0.0_wp)
      run%driving_speed = run%driving_speed + norm2(pose%velocity) + maxval(norm2(given%outline, 1)) &
                          *(abs(pose%rate - 2*given%motion%spin) + abs(2*given%motion%spin))
      run%room = room_for_deposit(run, peclet)
      fine = swept_box(given%motion, given%outline) + (run%room + (band + 0.5_wp)*h)*reshape([-1, -1, 1, 1], [2, 2])
      if (any(fine(:, 1) - h < ends(:, 1) .or. fine(:, 2) + h > ends(:, 2)) .or. .not. clears_casing()) then
        call fail(failure, leaves_domain, "the body, with its motion and room for its deposit, leaves the domain; "// &
                  "make the domain larger, or the body or its motion smaller")
      end if
      fine(1, 2) = fine(1, 2) + given%mesh%wake*min(given%flow%stream, 1.0_wp)
      if (given%domain%casing > 0 .or. given%mesh%stretch <= 1) fine = ends
    end if
    call check_cells((fine(:, 2) - fine(:, 1))/h, failure)
    if (minval(ends(:, 2) - ends(:, 1)) < 4*h) then
      call fail(failure, bad_input, "mesh%cells: gives fewer than 4 cells across the domain; give more")
    else if (given%mesh%stretch > 1 .and. given%mesh%stretch < 1.005_wp) then
      call fail(failure, bad_input, "mesh%stretch: give 1, or 1.005 and above")
    else if (given%domain%casing > norm2(maxval(abs(ends), 2)) .or. 2*given%domain%casing/h > most_rows) then
      call fail(failure, bad_input, "domain%casing: give one that reaches into the domain, and is at most "// &
                brief(most_rows)//" cells across")
    end if
    if (failure%status /= 0) return
    stretch_across = given%mesh%stretch  ! a channel's walls have boundary layers of their own
    if (given%domain%kind == "channel") stretch_across = 1 + (stretch_across - 1)/3
    associate (anchor => merge([0.0_wp, 0.0_wp], ends(:, 1), size(given%outline) > 0) + given%mesh%shift*h)
      run%grid = grid_t(axis(ends(1, :), fine(1, :), h, anchor(1), given%mesh%stretch), &
                        axis(ends(2, :), fine(2, :), h, anchor(2), stretch_across), h)
    end associate
    call check_cells(real([run%grid%x%n, run%grid%y%n], wp), failure)
    if (failure%status /= 0) return
    run%particles = suspension(run%grid, 1/peclet, closed=given%domain%kind == "box")
    if (given%domain%casing > 0) call place_casing(run, ends)
    if (size(given%outline) == 0) then
      call start_flow(run%fluid, run%grid, given)
      return
    end if
    run%body = body(given%outline, h, run%room)
    call check_thickness(run%body, given%outline, failure)
    if (failure%status /= 0) return
    run%bare_area = run%body%area
    call start_flow(run%fluid, run%grid, given, wake=maxval(norm2(given%outline, 1)))
    call place_body(run, 0.0_wp)
    call fill_ghosts(run%particles, run%grid, run%wall, run%body, run%kinetics)

  contains

    logical function clears_casing()
      clears_casing = given%domain%casing <= 0 .or. given%domain%casing > maxval(norm2(given%outline, 1)) + run%room &
                      + norm2([given%motion%surge, given%motion%heave]) + band*h
    end function clears_casing

  end subroutine start

  subroutine check_cells(cells, failure)
    real(wp), intent(in) :: cells(2)  ! along x and y
    type(failure_t), intent(inout) :: failure

    if (product(cells) <= most_cells .and. maxval(cells) <= most_rows) return
    call fail(failure, bad_input, "mesh: has too many cells; give at most "//brief(most_rows)//" each way and "// &
              "two million in all, with fewer mesh%cells, more mesh%stretch or a smaller domain")
  end subroutine check_cells

  !> Growth is limited by sticking, and by what a thin boundary layer and diffusion from rest can bring.
  pure real(wp) function room_for_deposit(run, peclet) result(room)
    type(simulation_t), intent(in) :: run
    real(wp), intent(in) :: peclet
    real(wp) :: sherwood

    sherwood = 4*sqrt(run%driving_speed*run%given%flow%reynolds)*run%given%particles%schmidt**(1/3.0_wp)
    associate (time => run%end_time, loading => run%kinetics%loading)
      room = loading*min(run%kinetics%sticking*time, ((sherwood + 4)*time/peclet + 2*sqrt(time/peclet))/(1 - loading))
    end associate
  end function room_for_deposit

  subroutine place_casing(run, ends)
    type(simulation_t), intent(inout) :: run
    real(wp), intent(in) :: ends(2, 2)
    integer, parameter :: sides = 720
    type(level_set_t) :: hollow
    real(wp) :: circle(2, sides)
    integer :: k

    circle = reshape([(cos(2*pi*k/sides), sin(2*pi*k/sides), k=1, sides)], [2, sides])
    hollow = level_set(run%given%domain%casing*circle, run%grid%h/2, (band + 1)*run%grid%h)
    hollow%phi = -hollow%phi
    call place(run%casing, run%grid, hollow, pose_t(), ends)
  end subroutine place_casing

  pure subroutine place_body(run, time)
    type(simulation_t), intent(inout) :: run
    real(wp), intent(in) :: time
    type(pose_t) :: pose
    real(wp) :: box(2, 2), point(2)
    integer :: k

    pose = pose_at(run%given%motion, time)
    box = spread([huge(1.0_wp), -huge(1.0_wp)], 1, 2)
    do k = 1, size(run%body%patches), 2
      point = turned(run%body%patches(k)%centre, pose%turn)
      box(:, 1) = min(box(:, 1), point)
      box(:, 2) = max(box(:, 2), point)
    end do
    call place(run%wall, run%grid, run%body%covered, pose, box + spread(pose%pivot, 2, 2))
  end subroutine place_body

  !> Takes one step, and gives the mean of each of the `quantities` over it.
  subroutine advance(run, step, means, failure)
    type(simulation_t), intent(inout) :: run
    real(wp), intent(out) :: step, means(size(quantities))
    type(failure_t), intent(inout) :: failure
    type(stage_t) :: three(3)
    type(exchange_t) :: totals
    real(wp) :: impulse(3), ignored(3), carried(3), time
    logical :: depositing
    integer :: k

    means = 0
    call choose_step(run, step, failure)
    if (failure%status /= 0) return
    depositing = allocated(run%body) .and. run%kinetics%sticking > 0
    impulse = 0
    ignored = 0
    carried = rigid_momentum(run)
    if (allocated(run%body)) then
      call exchange(run%body, run%grid, run%wall%pose, run%fluid, run%particles, run%kinetics, step, totals)
    end if
    three = stages_of(step)
    time = run%time
    do k = 1, size(three)
      time = time + three(k)%length
      if (depositing) call carry(run%particles, run%grid, run%fluid%u, run%fluid%v, three(k))
      call predict(run%fluid, run%grid, three(k))
      if (allocated(run%body) .and. moves(run%given%motion)) call place_body(run, time)
      call hold_both(run%wall, impulse)
      call hold_both(run%casing, ignored)
      call project(run%fluid, run%grid, three(k)%length)
      if (depositing) call fill_ghosts(run%particles, run%grid, run%wall, run%body, run%kinetics)
    end do
    run%time = run%time + step
    run%steps = run%steps + 1
    if (.not. allocated(run%body)) return
    ! The wall also pushes the fluid that stands in for the body, which is no force on the body.
    impulse = impulse + rigid_momentum(run) - carried
    impulse(3) = impulse(3) + step*cross(run%wall%pose%velocity, carried(:2))
    means = [totals%gross - totals%eroded, totals%gross, totals%eroded, 2*impulse/step, totals%shear]
    if (depositing) call settle(run, totals, step, failure)
    if (.not. all(abs(means) < huge(1.0_wp))) call diverge(run, failure)
    if (depositing .and. mod(run%steps, 10) == 0) then
      associate (j => run%wall%low(1), last_j => run%wall%high(1), i => run%wall%low(2), last_i => run%wall%high(2))
        if (any(run%particles%c(j:last_j, i:last_i) > densest .and. run%wall%phi(j:last_j, i:last_i) > 0)) then
          call diverge(run, failure)
        end if
      end associate
    end if

  contains

    subroutine hold_both(wall, gained)
      type(wall_t), intent(in) :: wall
      real(wp), intent(inout) :: gained(3)

      call hold(wall, run%grid, run%fluid%u, 1, run%fluid%viscosity*three(k)%length, gained)
      call hold(wall, run%grid, run%fluid%v, 2, run%fluid%viscosity*three(k)%length, gained)
    end subroutine hold_both

  end subroutine advance

  !> Of fluid that fills the body and moves with it: along x, along y, and about the pivot.
  pure function rigid_momentum(run) result(momentum)
    type(simulation_t), intent(in) :: run
    real(wp) :: momentum(3), moment(2)

    momentum = 0
    if (.not. allocated(run%body)) return
    associate (pose => run%wall%pose)
      moment = turned(run%body%first_moment, pose%turn)
      momentum(:2) = run%body%area*pose%velocity + pose%rate*[-moment(2), moment(1)]
      momentum(3) = run%body%second_moment*pose%rate + cross(moment, pose%velocity)
    end associate
  end function rigid_momentum

  !> Makes the fluid lose just what the surface has absorbed, and lets the deposit grow.
  subroutine settle(run, totals, step, failure)
    type(simulation_t), intent(inout) :: run
    type(exchange_t), intent(in) :: totals
    real(wp), intent(in) :: step
    type(failure_t), intent(inout) :: failure
    real(wp) :: missing, area

    run%deposited = run%deposited + step*totals%gross
    run%eroded = run%eroded + step*totals%eroded
    run%expected = run%expected + step*totals%absorbed
    run%swept = run%swept + step*(totals%gross - totals%absorbed)
    if (run%kinetics%loading > 0 .and. (is_due_to_grow(run%body) .or. run%time >= run%end_time*(1 - 1e-12_wp))) then
      area = run%body%area
      call grow(run%body)
      call place_body(run, run%time)
      call fill_ghosts(run%particles, run%grid, run%wall, run%body, run%kinetics)
      run%expected = run%expected + run%swept - (run%body%area - area)  ! the new deposit has taken that fluid's place
      run%swept = 0
      if (maxval(run%body%patches%thickness) > run%room + run%grid%h) then
        call fail(failure, overgrown, "the deposit outgrew the fine cells; lower particles%loading or time%duration")
      end if
    end if
    missing = shortfall(run%particles, run%grid, run%wall) + run%particles%supplied - run%expected
    call restore_balance(run%particles, run%grid, run%wall, missing)
    run%corrected = run%corrected + missing
  end subroutine settle

  !> The longest stable step that ends the run on time, unless the step is given.
  subroutine choose_step(run, step, failure)
    type(simulation_t), intent(in) :: run
    real(wp), intent(out) :: step
    type(failure_t), intent(inout) :: failure
    real(wp) :: crossing, spreading, pace

    step = 0
    crossing = fastest_crossing(run%fluid, run%grid)
    if (.not. crossing*run%grid%h <= wildest*run%driving_speed + 1e-6_wp) then
      call diverge(run, failure)
      return
    end if
    if (run%steps == 0) crossing = 2*run%driving_speed/run%grid%h  ! the flow does not know of the body yet
    spreading = 5.6_wp*max(run%fluid%viscosity, run%particles%diffusivity)/run%grid%h**2  ! stable up to 2.5 / 8
    pace = sqrt(crossing**2 + spreading**2)
    if (run%kinetics%sticking > 0) then  ! upwind fluxes damp as diffusion does, so the two add up
      pace = max(pace, 1.05_wp*crossing + 5.6_wp*run%particles%diffusivity/run%grid%h**2)
    end if
    step = courant/pace
    if (run%given%time%step > 0) step = run%given%time%step/run%given%time%unit
    if (step*pace > merge(1, 2, run%steps > 0)*highest_courant) then  ! the first pace is a guess on the safe side
      call fail(failure, unstable, "time%step is unstable; give at most "//brief(courant/pace*run%given%time%unit)// &
                ", or leave it out")
    else if (run%end_time/step > most_steps) then
      call fail(failure, bad_input, "time%duration: needs more than 100 million steps; shorten it, or use fewer cells")
    else
      step = (run%end_time - run%time)/max(ceiling((run%end_time - run%time)/step - 1e-6_wp), 1)
    end if
  end subroutine choose_step

  subroutine diverge(run, failure)
    type(simulation_t), intent(in) :: run
    type(failure_t), intent(inout) :: failure

    call fail(failure, diverged, "the run diverged after "//brief(run%time*run%given%time%unit)// &
              " s; use a finer mesh, or a lower Reynolds or Schmidt number")
  end subroutine diverge

end module simulations
