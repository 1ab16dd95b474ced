"""What earlier campaigns gain a new one."""
