"""Train, apply and evaluate a segmenter, from files to files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={"training": ["train"], "predicting": ["predict"], "evaluating": ["evaluate"]},
)
