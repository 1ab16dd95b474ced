# A -> B -> C in a batch: leadline fit examples/kinetics.csv examples/kinetics.yaml
# The data are simulated, with k1 = 0.7, k2 = 0.25 and noise of 0.01. They end at t = 6, and C is never measured.
# As a campaign, this looks for the time at which to stop.
name: kinetics
parameters:
  - {name: t, min: 0, max: 12, unit: h}
objectives:
  - {name: B, goal: maximize}
results: [A, C]
physics:
  equations:
    - d(A, t) == -k1 * A
    - d(B, t) == k1 * A - k2 * B
    - d(C, t) == k2 * B
    - at(C, t == 0) == 0
  unknowns:
    - {name: k1, min: 0.01, max: 10}
    - {name: k2, min: 0.01, max: 10}
