"""Recipes are data: feature extractors, a head, and how scarce images are augmented."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import BaseEstimator

from entrotex.errors import InputError
from entrotex.learn.extractors.band_statistics import BandStatistics
from entrotex.learn.extractors.base import Extractor, NetworkExtractor, backbones_of
from entrotex.learn.extractors.deep import (
    DeepStatistics,
    HalvedDeepStatistics,
    MirroredDeepStatistics,
)
from entrotex.learn.extractors.entropy.statistics import EntropyStatistics
from entrotex.learn.extractors.grain import GrainStatistics
from entrotex.learn.extractors.mr4 import FilterResponses
from entrotex.learn.extractors.pair_entropy import PairEntropy
from entrotex.learn.extractors.tsallis_cnn import EntropyBranch, ImageBranch
from entrotex.learn.heads.kernel_mix import KernelMix
from entrotex.learn.heads.pca_lda import PcaLda
from entrotex.learn.heads.svm import RbfSvm
from entrotex.learn.heads.textons import TextonHistograms
from entrotex.learn.inputs.augmentation import ALTERED, Augmentation
from entrotex.learn.inputs.bands import COLOUR
from entrotex.learn.inputs.profile import Profile

ORDERS = (0.5, 1.0, 1.25, 1.5, 2.0)  # The values of q that paper A names.
MOST_AUGMENTED_ROWS = 1200
DINOV2_S = "vit_small_patch14_dinov2.lvd142m"


@dataclass(frozen=True)
class Recipe:
    """A classifier's features and its head.

    Parameters
    ----------
    extractors : tuple of Extractor
    head : estimator
        Any scikit-learn classifier with probabilities.
    augmentations : tuple of Augmentation
        The altered views in which scarce training images are also seen, the most useful first.
    takes_bands : bool
        Whether multispectral images also get each band's level and texture as features.
    first_stage : tuple of Extractor
        Cheaper features, for a second head that answers first. Only the images that it is not
        sure of go through `extractors`.
    augmented_rows : int
        Altered views are added while the images and their views make at most this many rows. With
        many classes there may be more, so that each class can be seen in every view.
    """

    extractors: tuple[Extractor, ...]
    head: BaseEstimator
    augmentations: tuple[Augmentation, ...] = ()
    takes_bands: bool = True
    first_stage: tuple[Extractor, ...] = ()
    augmented_rows: int = MOST_AUGMENTED_ROWS

    def altered_count(self, images: int, classes: int) -> int:
        """How many altered views each of this many training images gets."""
        kinds = len(self.augmentations)
        rows = min(max(self.augmented_rows, (1 + kinds) * classes), MOST_AUGMENTED_ROWS)
        return max(0, min(kinds, rows // images - 1))

    def extractors_for(self, profile: Profile) -> tuple[Extractor, ...]:
        count = profile.band_count
        if profile.is_multispectral and self.takes_bands:
            return (*self.extractors, BandStatistics(count))
        if count > COLOUR:
            raise InputError(
                f"this recipe sees three of the {count} bands; choose them with `band`"
            )
        return self.extractors


def tsallis_cnn(
    backbone: str = "vgg19.tv_in1k", orders: Sequence[float] = ORDERS, **settings: Any
) -> Recipe:
    """Paper A, with q chosen among `orders`. `settings` are those of `EntropyBranch`."""
    branches = [EntropyBranch(backbone, float(q), **settings) for q in orders]
    return Recipe((ImageBranch(backbone), *branches), PcaLda(), takes_bands=False)


RECIPES = {
    "deep": Recipe(
        (
            DeepStatistics(DINOV2_S, most_side=280, thins=True, log_spreads=True, most_shrink=2.4),
            GrainStatistics("convnext_tiny.fb_in22k", evened=True),
        ),
        KernelMix(),
        ALTERED,
        first_stage=(
            HalvedDeepStatistics(
                DINOV2_S, 168, 280, log_spreads=True, most_shrink=4.8, close_up_side=56
            ),
        ),
        augmented_rows=150,
    ),
    "best": Recipe(
        (
            MirroredDeepStatistics("vit_base_patch14_dinov2.lvd142m"),
            GrainStatistics("convnext_tiny.fb_in22k"),
        ),
        KernelMix(),
        ALTERED,
    ),
    "entropy": Recipe((EntropyStatistics(),), KernelMix(), ALTERED),
    "tsallis-cnn": tsallis_cnn(),
    "tsallis-cnn-power-sum": tsallis_cnn(orders=[q for q in ORDERS if q != 1], power_sum=True),
    "gaussian-glcm": Recipe((PairEntropy(),), RbfSvm(), takes_bands=False),
    "mr4": Recipe((FilterResponses(),), TextonHistograms(), takes_bands=False),
}


def find_recipe(recipe: str | Recipe, backbone: str | None = None) -> Recipe:
    """The recipe of that name, with `backbone` in place of its main network."""
    if not isinstance(recipe, Recipe):
        if recipe not in RECIPES:
            raise InputError(f"there is no recipe {recipe!r}; choose from {', '.join(RECIPES)}")
        recipe = RECIPES[recipe]
    if backbone is None:
        return recipe
    own = backbones_of(recipe.extractors)
    if not own:
        raise InputError(f"this recipe runs no network, so it cannot use the backbone {backbone}")
    extractors = tuple(
        replace(each, backbone=backbone)
        if isinstance(each, NetworkExtractor) and each.backbone == own[0]
        else each
        for each in recipe.extractors
    )
    first_stage = recipe.first_stage if backbone == own[0] else ()
    return replace(recipe, extractors=extractors, first_stage=first_stage)
