"""The built-in operators, written against the public interface alone."""
