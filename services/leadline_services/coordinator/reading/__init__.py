"""Answers that store nothing: what a campaign has learnt, its pictures, and fits to a table."""
