"""The evaluation of the MAPS paper."""
