"""What the checks find, and where in the user's code."""
