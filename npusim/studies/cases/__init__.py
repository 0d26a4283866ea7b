"""Case files, run against an operator."""
