"""The rival in segmentation, which is ilastik's and Weka's method: filters and a random forest."""

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

MOST_PIXELS = 50_000  # Of full masks. Its trees grow with their number, and so does its time.


def features(image):
    """Grey that is stored as colour is filtered only once."""
    if image.ndim == 3 and (image == image[..., :1]).all():
        image = image[..., 0]
    bands = -1 if image.ndim == 3 else None
    return multiscale_basic_features(image, sigma_min=0.5, sigma_max=16, channel_axis=bands)


def fit(described, labels):
    """From each image's features, and its labels."""
    rng, rows, classes = np.random.default_rng(0), [], []
    for values, marks in zip(described, labels, strict=True):
        pixels = rng.permutation(np.argwhere(marks))[: MOST_PIXELS // len(labels)]
        rows.append(values[*pixels.T])
        classes.append(marks[*pixels.T])
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    return forest.fit(np.concatenate(rows), np.concatenate(classes))


def predict(forest, values):
    return forest.predict(values.reshape(-1, values.shape[2])).reshape(values.shape[:2])
