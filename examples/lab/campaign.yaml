name: plates
seed: 3
parameters:
  - {name: temperature, min: 30, max: 110, step: 5, unit: °C, shared: true}  # one for a whole plate
  - {name: loading, min: 0.1, max: 5, log: true, unit: mol%}
  - {name: concentration, min: 0.05, max: 0.5, unit: M}
  - {name: ligand, choices: [XPhos, SPhos, PPh3]}
objectives:
  - {name: yield, goal: maximize}
