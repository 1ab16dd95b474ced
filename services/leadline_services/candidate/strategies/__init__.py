"""The strategies. Each is a module that is named in the catalogue and has `propose(task) -> rows`."""
