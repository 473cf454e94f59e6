"""Run extractors over many images, in batches and through the cache."""
