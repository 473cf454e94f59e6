"""Maps of classes, block by block, for any model that scores each class at each pixel."""
