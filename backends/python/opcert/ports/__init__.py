"""The shipped ports. opcert knows each file NAME_port.py here as the backend NAME."""
