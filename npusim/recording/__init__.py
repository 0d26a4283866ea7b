"""The observers that record a run for the report, and what they keep."""
