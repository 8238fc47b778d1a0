"""MAPS: agents that read one message in different ways. It knows nothing of the graph."""
