"""Local memory and GM: their bytes, which of those are undefined, and operands within them."""
