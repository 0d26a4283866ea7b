"""The C++ declarations of `npusim.ascendc`, generated from its Python signatures."""
