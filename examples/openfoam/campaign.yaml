# leadline run examples/openfoam/campaign.yaml --config examples/openfoam/server.yaml
name: diffuser
simulator: {name: diffuser}
budget: 16
parallel: 2
