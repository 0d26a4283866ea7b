"""The vendor's Python front end. `npusim.pyasc` is its public face."""
