"""Runs a Python skill inside the sandbox. Nothing trusts it."""
