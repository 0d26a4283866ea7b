"""An operator's inputs: from files, at random, or at the edges of a type."""
