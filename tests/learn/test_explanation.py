import numpy as np
from textures import photograph, seen

import entrotex as et
from entrotex.learn.classify.explanation import support


def test_the_defect_carries_the_decision():
    def tile(index, spot=None):
        pixels = photograph("gravel")[:112, 25 * index :][:, :112].copy()
        if spot is not None:
            pixels[spot[0] :, spot[1] :][:16, :16] = np.indices((16, 16)).sum(axis=0) % 2 * 255
        return pixels

    images = [tile(i) for i in range(6)] + [tile(6 + i, (15 * i, 40)) for i in range(6)]
    model = et.TextureClassifier("entropy").fit(images, ["sound"] * 6 + ["faulty"] * 6)
    picture = seen(tile(14, (16, 80)))
    falls = support(model.model_, picture)
    row, column = np.unravel_index(falls.argmax(), falls.shape)
    assert abs(row - 1) <= 1 and abs(column - 5) <= 1
