"""Leadline beside its peers. Each module here is one `make bench-NAME`; `harness` is what they share."""
