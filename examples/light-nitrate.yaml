# Find the light and nitrate feed, in four stages, that give a photobioreactor the most product.
# The best known result is 0.164.
name: light-nitrate
seed: 1
simulator: {name: light-nitrate, settings: {stages: 4, variant: unconstrained}}
budget: 40
parallel: 2
