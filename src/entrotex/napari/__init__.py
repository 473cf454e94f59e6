"""The napari plugin. It holds only widgets: `learn.segment.session` does the work."""
