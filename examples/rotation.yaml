# The shape that fouls least, for a body that spins in still fluid. Three ways of describing shapes compete.
name: rotation
families:
  - {name: jittered, shape: jittered-nurbs}
  - {name: radial, shape: radial-gp}
  - {name: symmetric, shape: symmetric-nurbs}
simulator:
  name: deposition
  settings: {motion: rotation, erosion: 0.015, resolution: draft, duration: 100}
budget: 60
parallel: 2
