"""Starts the Python guest. The interpreter runs isolated, so this folder is on its path only while the guest loads."""

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
from skillyard_guest.guest import Guest

del sys.path[0]
Guest().serve()
