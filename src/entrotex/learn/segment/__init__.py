"""Segmentation: a class for every pixel, from a few strokes.

In the order in which data passes through them:

label_files, paint, annotations, training_set
    Read the labels, and pair them with the images.
recipe, features
    Describe each pixel, from its own bands to its wider context.
sampling, components
    Draw the pixels that are learned from, and reduce their contexts.
experts, perceptron
    Train a small network on the features of some scales.
ensemble
    The method: weighs the experts on held-out strokes, and joins them.
model, novelty
    Map an image, and tell what is like no class.

`segmenter` is the public estimator, `session` serves a viewer, and `evaluation` cross-validates.
"""
