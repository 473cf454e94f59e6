"""Neighbourhood grey tone differences: how far a voxel's level is from its neighbours' mean."""
