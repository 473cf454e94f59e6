"""Train, apply and evaluate a detector of defects, from files to files."""

import lazy_loader

# Predicting should not wait for the imports that training needs.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={"training": ["train"], "predicting": ["predict"], "evaluating": ["evaluate"]},
)
