# Steer a penicillin fermentation. Before each run you see four recipes for feed and temperature, and choose one.
# After ten minutes without a choice, the loop takes the one that the model favours.
name: guided-penicillin
seed: 1
simulator: {name: penicillin, settings: {stages: 4, noise: 0.02}}
parameters:
  - {name: feed, stages: 4, min: 0, max: 0.1, max_change: 0.05, unit: L/h}
  - {name: temperature, stages: 4, min: 293, max: 303, max_change: 3, unit: K}
expert: {alternatives: 4, timeout: 600}
budget: 24
