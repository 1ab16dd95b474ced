"""What is optimised: test functions and measured tables."""
