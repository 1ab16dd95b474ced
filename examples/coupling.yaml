# A campaign for real experiments: a person or a robot runs each trial and reports its results.
name: coupling
seed: 7
parameters:
  - {name: temperature, min: 30, max: 110, step: 5, unit: °C}
  - {name: loading, min: 0.1, max: 5, log: true, unit: mol%}
  - {name: concentration, values: [0.057, 0.1, 0.153], unit: M}
  - {name: ligand, choices: [XPhos, SPhos, PPh3]}
  - {name: water, min: 0, max: 1, step: 0.05}
  - {name: dioxane, min: 0, max: 1, step: 0.05}
objectives:
  - {name: yield, goal: maximize}
results: [impurity]
constraints:
  - water + dioxane == 1
  - impurity <= 2
