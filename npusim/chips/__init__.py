"""The chips: their figures, and the reader of their YAML."""
