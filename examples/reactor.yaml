# Find the pulsation and the coil that bring a tube closest to plug flow, at 8 mL/min or more.
name: reactor
seed: 1
simulator: {name: coiled-reactor, settings: {tube_diameter: 5, length: 840}}
constraints:
  - reynolds >= 34
budget: 30
parallel: 2
