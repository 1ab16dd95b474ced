# LEADLINE_CONFIG=examples/openfoam/server.yaml leadline run examples/openfoam/campaign.yaml
name: diffuser
simulator: {name: diffuser}
budget: 16
parallel: 2
