"""The process in which a kernel runs, so that a crash or a hang costs one case."""
