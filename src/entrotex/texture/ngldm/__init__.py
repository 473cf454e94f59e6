"""Neighbouring grey level dependence: how many of a voxel's neighbours have its level."""
