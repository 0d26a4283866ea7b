"""From a call's arguments to lanes and operands."""
