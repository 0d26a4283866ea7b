"""The front end for programs written for pyasc."""
