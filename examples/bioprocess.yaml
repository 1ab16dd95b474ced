# Find the glucose feed, in five stages, that makes fed-batch yeast secrete the most protein.
# The simulator describes its own parameters and objective. The best possible result is 31.516.
name: bioprocess
seed: 1
simulator: {name: park-ramirez, settings: {stages: 5}}
budget: 60
parallel: 2
