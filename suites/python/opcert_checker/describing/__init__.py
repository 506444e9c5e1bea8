"""From the user's arguments to an op: its signature, roles, program and declarations."""
