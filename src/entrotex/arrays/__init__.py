"""The one image type, its grey levels and its tiles."""
