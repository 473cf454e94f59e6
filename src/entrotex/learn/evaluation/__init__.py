"""Splits of labelled images, and studies that train on them."""
