"""What knowing the physics gains."""
