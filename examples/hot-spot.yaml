# Where along a rod, and when, is it hottest? Both ends are held at 0, and the diffusivity is not known.
name: hot-spot
parameters:
  - {name: x, min: 0, max: 1, unit: m}
  - {name: t, min: 0.2, max: 2, unit: h}
objectives:
  - {name: u, goal: maximize}
physics:
  equations:
    - d(u, t) == kappa * d(u, x, x)
    - at(u, x == 0) == 0
    - at(u, x == 1) == 0
  unknowns:
    - {name: kappa, min: 0.01, max: 1}
budget: 20
