"""The services behind Leadline, and what they share."""
