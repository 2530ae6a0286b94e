"""Drawing: state, targets, vertices and pipelines."""
