# The shape that fouls least, for a body carried through the fluid. Three ways of describing shapes compete.
name: translation
families:
  - {name: jittered, shape: jittered-nurbs}
  - {name: radial, shape: radial-gp}
  - {name: symmetric, shape: symmetric-nurbs}
simulator:
  name: deposition
  settings: {motion: translation, erosion: 0.03, resolution: draft, duration: 100}
budget: 60
parallel: 2
