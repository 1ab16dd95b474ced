"""What a campaign asks for: its spec, checked, completed and revised."""
