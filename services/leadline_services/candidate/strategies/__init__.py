"""The strategies. Each is a module with `propose(task) -> rows`; see docs/extending/strategy.md."""
