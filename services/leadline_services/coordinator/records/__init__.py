"""Campaigns, trials and offers, and the rules by which they change within a transaction."""
