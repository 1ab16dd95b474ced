# Find the feed and temperature, in four stages, that give the most penicillin, measured with 2% noise.
# The best known result without noise is 362.6 g.
name: penicillin
seed: 1
simulator: {name: penicillin, settings: {stages: 4, noise: 0.02}}
budget: 40
parallel: 2
