# The simulation service's configuration: see docs/jobs.md and docs/own-simulators.md.
kubernetes:
  namespace: leadline-runs
  image: localhost/leadline-simulation:0.1.0
  solver_image: localhost/leadline-solver:0.1.0
