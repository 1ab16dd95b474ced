"""What a simulated expert's choices gain or lose."""
