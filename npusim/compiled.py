import os

PACKAGE = os.path.dirname(__file__)
COMPILED = any(n.endswith(".so") for n in os.listdir(PACKAGE + "/machine"))
