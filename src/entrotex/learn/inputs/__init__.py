"""From what users hand over to the pictures that extractors see."""
