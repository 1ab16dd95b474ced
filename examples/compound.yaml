# The shape that fouls least, for a body that spins in a stream. Three ways of describing shapes compete.
name: compound
families:
  - {name: jittered, shape: jittered-nurbs}
  - {name: radial, shape: radial-gp}
  - {name: symmetric, shape: symmetric-nurbs}
simulator:
  name: deposition
  settings: {motion: compound, erosion: 0.015, resolution: draft, duration: 100}
budget: 60
parallel: 2
