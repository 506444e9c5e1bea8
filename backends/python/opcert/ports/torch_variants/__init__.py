"""The ways in which the `torch` port runs its ops, and what each declares."""
