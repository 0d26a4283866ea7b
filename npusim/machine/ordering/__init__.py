"""Happens-before between pipes and between cores, and the races that its absence allows."""
