"""What describes the texture around a pixel. The features of fine detail are the same for all."""

from entrotex.errors import InputError
from entrotex.learn.extractors.dense.context import Context
from entrotex.learn.extractors.dense.statistics import LocalStatistics
from entrotex.learn.extractors.dense.tokens import Tokens
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings

RECIPES = ("deep", "entropy")
BACKBONE = "vit_small_patch14_dinov2.lvd142m"


def contexts_of(recipe: str, network: NetworkSettings | None = None) -> tuple[Context, ...]:
    if recipe not in RECIPES:
        raise InputError(f"a segmenter's `recipe` is {' or '.join(RECIPES)}, not {recipe!r}")
    if recipe == "entropy":
        return (LocalStatistics(16),)
    settings = network or DEFAULT_SETTINGS
    # Early blocks know textures. Late ones know things, and a view at half the size serves them.
    return (
        Tokens(step=16, stride=16, overlap=4, backbone=BACKBONE, layers=(2, 5), settings=settings),
        Tokens(
            step=32, stride=32, overlap=4, backbone=BACKBONE, layers=(5, 8, 11), settings=settings
        ),
    )


def backbones_in(contexts: tuple[Context, ...]) -> dict[str, NetworkSettings]:
    return {each.backbone: each.settings for each in contexts if isinstance(each, Tokens)}
