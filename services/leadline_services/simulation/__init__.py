"""The simulation service. Every run's processes import this package, so it imports nothing itself."""
