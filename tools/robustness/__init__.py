"""Faults and largest inputs, and the checks of what clients saw meanwhile."""
