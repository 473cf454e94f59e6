"""Frozen networks from timm: finding their weights, and running them fast."""
