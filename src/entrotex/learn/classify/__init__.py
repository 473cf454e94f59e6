"""Name whole images: the estimator, its model and its scores."""
