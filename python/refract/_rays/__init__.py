"""Ray tracing: scenes and pipelines."""
