"""Draws a plain record of a run, on a terminal or as HTML."""
