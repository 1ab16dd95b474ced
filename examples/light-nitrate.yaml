# Find the light and nitrate feed, in four stages, that give a photobioreactor the most product.
# The best known result within the constraints is about 0.178.
name: light-nitrate
seed: 1
simulator: {name: light-nitrate, settings: {stages: 4, variant: constrained}}
constraints:
  - peak_nitrate <= 800
  - peak_product_ratio <= 0.011
  - nitrate <= 150
budget: 40
parallel: 2
