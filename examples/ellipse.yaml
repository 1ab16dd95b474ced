# The ellipse that fouls least in a stream: its aspect and its angle of attack.
name: ellipse
simulator:
  name: deposition
  settings: {shape: ellipse, motion: translation, resolution: draft, duration: 100}
budget: 20
parallel: 2
