"""Adapters that run in .venv-peers. Adding a peer is a module here and a line in harness/contenders.py."""
