"""Fed-batch models, each a program. Starting Python is most of a run's cost, so they import as little as they can."""
