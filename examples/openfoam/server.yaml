# The server's configuration. To run as Jobs, push the Containerfile's image, name it here and add a `kubernetes` key.
simulators:
  diffuser:
    summary: Laminar flow through a plane diffuser that widens threefold, by OpenFOAM
    command: [diffuser]
    image: localhost/leadline-diffuser
    parameters:  # the wall's distance from the axis, at a third and at two thirds of the way from 1 to 3
      - {name: first, min: 1, max: 3}
      - {name: second, min: 1, max: 3}
    objectives: [{name: pressure_recovery, goal: maximize}]
    results: [iterations]
    settings: {reynolds: 200, cells: 16}
    exact: true
    time_limit: 600
    resources: {requests: {cpu: 1, memory: 512Mi}, limits: {memory: 512Mi}}
