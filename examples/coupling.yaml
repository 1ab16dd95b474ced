# A campaign for real experiments: a person or a robot runs each trial and reports its results.
name: coupling
seed: 7
parameters:
  - {name: temperature, min: 30, max: 110, step: 5, unit: °C}
  - {name: loading, min: 0.1, max: 5, log: true, unit: mol%}
  - {name: concentration, values: [0.057, 0.1, 0.153], unit: M}
  - {name: ligand, choices: [XPhos, SPhos, PPh3]}
objectives:
  - {name: yield, goal: maximize}
results: [impurity]
