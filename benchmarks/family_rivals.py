"""Time one rival of `families` on one job. It runs in the rival's own Python, without entrotex.

    python family_rivals.py RIVAL INPUT.npz COLUMNS RADIUS

It prints the seconds, and a value by which to check that the job was the same: of maps, the
sum of the first of the COLUMNS, which are named as in PyRadiomics.
"""

import logging
import sys
import time
import warnings

import numpy as np

BIN_WIDTH, CELL_LEVELS = 25, 32
PATIENCE, MOST_RUNS = 1.0, 300


def best_seconds(job):
    """The least CPU time of several runs, and the result. One long run is enough."""
    times = []
    while len(times) < MOST_RUNS and sum(times) < PATIENCE:
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return min(times), result


def pictologics(image, mask, columns, radius):
    import pictologics
    from pictologics import features, preprocessing

    pictologics.set_num_threads(1)
    values, inside = image.astype(float), mask.astype(np.uint8)
    low = float(image[inside > 0].min() // BIN_WIDTH * BIN_WIDTH)
    count = int(image[inside > 0].max() - low) // BIN_WIDTH + 1

    def job():
        bins = {"bin_width": BIN_WIDTH, "min_val": low}
        levels = preprocessing.discretise_image(values, "FBS", inside, **bins)
        return features.calculate_all_texture_features(levels, inside, count)

    job()  # It compiles.
    seconds, found = best_seconds(job)
    return seconds, found["contrast_ACUI"]


def nyxus(image, labels, columns, radius):
    from nyxus import Nyxus

    groups = [f"*ALL_{name}*" for name in ("GLCM", "GLRLM", "GLSZM", "GLDZM", "NGTDM", "NGLDM")]
    extractor = Nyxus(groups, coarse_gray_depth=CELL_LEVELS, n_feature_calc_threads=1)
    seconds, table = best_seconds(lambda: extractor.featurize(image, labels))
    return seconds, len(table)


def pyradiomics(image, mask, columns, radius):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(binWidth=BIN_WIDTH, kernelRadius=radius, voxelBatch=500)
    return _maps(extractor, image, mask, columns, voxelBased=True)


def flash_radiomics(image, mask, columns, radius):
    from flash_radiomics import RadiomicsFeatureExtractor

    settings = {"binWidth": BIN_WIDTH, "kernelRadius": radius}
    extractor = RadiomicsFeatureExtractor(backend="cpu", num_threads=1, **settings)
    extractor._save_extraction_hdf5 = lambda **_: None  # It would also write every map to a file.
    return _maps(extractor, image, mask, columns, spatialMode=True)


def _maps(extractor, image, mask, columns, **mode):
    import SimpleITK

    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    extractor.disableAllFeatures()
    columns = columns.split(",")
    family = columns[0].split("_")[1]
    extractor.enableFeaturesByName(**{family: [column.split("_")[2] for column in columns]})
    images = SimpleITK.GetImageFromArray(image), SimpleITK.GetImageFromArray(mask.astype(np.uint8))
    seconds, maps = best_seconds(lambda: extractor.execute(*images, **mode))
    return seconds, np.nansum(SimpleITK.GetArrayFromImage(maps[columns[0]]))


RIVALS = {each.__name__: each for each in (pictologics, nyxus, pyradiomics, flash_radiomics)}

if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    rival, path, columns, radius = sys.argv[1:]
    with np.load(path) as arrays:
        print(*RIVALS[rival](arrays["image"], arrays["mask"], columns, int(radius)))
