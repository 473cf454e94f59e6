"""What describes a pixel: the responses of a filter bank, and a wider context such as tokens."""

from dataclasses import asdict, dataclass
from typing import Any

from entrotex.errors import InputError
from entrotex.learn.extractors.dense.context import Context, Tokens
from entrotex.learn.extractors.dense.filters import (
    COARSEST_STEP,
    FilterBank,
    LocalStatistics,
)
from entrotex.learn.model_file import with_tuples
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings

RECIPES = ("deep", "entropy")
BACKBONE = "vit_small_patch14_dinov2.lvd142m"
TRUNCATION = 2  # Standard deviations, of a Gaussian across slices


@dataclass(frozen=True)
class Recipe:
    """The features of a segmenter. A model file holds them.

    Attributes
    ----------
    filters : FilterBank
    contexts : tuple of Context
    parts : int
        Each context's features are cut into this many equal parts, such as early and late layers.
    surround : bool
        Whether the last part is given once more, averaged over about 50 pixels.
    across_slices : bool
        Whether the neighbouring slices of a volume count.
    margin : int
        This many pixels around a region are described too, for smoothing its map.
    mask_slack : float
        Tokens drift as their surroundings are excluded. The limit of novelty rises by this much,
        times the excluded share of those.
    """

    filters: FilterBank
    contexts: tuple[Context, ...]
    parts: int = 1
    surround: bool = True
    across_slices: bool = True
    margin: int = COARSEST_STEP
    mask_slack: float = 0.0

    @classmethod
    def named(cls, name: str, network: NetworkSettings | None = None) -> "Recipe":
        if name not in RECIPES:
            raise InputError(f"a segmenter's `recipe` is {' or '.join(RECIPES)}, not {name!r}")
        if name == "entropy":
            return cls(FilterBank(entropy=True), (LocalStatistics(16),))
        settings = network or DEFAULT_SETTINGS
        tokens = Tokens(
            16, 16, 2, BACKBONE, (2, 5, 8, 11), thin_from=6, skips_excluded=True, settings=settings
        )
        return cls(FilterBank(entropy=False), (tokens,), parts=2, mask_slack=0.5)

    @property
    def networks(self) -> dict[str, NetworkSettings]:
        return {each.backbone: each.settings for each in self.contexts if isinstance(each, Tokens)}

    @property
    def halo(self) -> int:
        """How many pixels it looks past a block, within a slice."""
        return max(context.halo for context in self.contexts)

    @property
    def depth(self) -> float:
        """How far it looks across slices, in pixels."""
        return TRUNCATION * max(context.step for context in self.contexts) * self.across_slices

    def state(self) -> dict[str, Any]:
        contexts = [{k: v for k, v in vars(e).items() if k != "settings"} for e in self.contexts]
        return vars(self) | {"filters": asdict(self.filters), "contexts": contexts}

    @classmethod
    def from_state(cls, state: dict[str, Any], network: NetworkSettings | None) -> "Recipe":
        contexts = tuple(
            Tokens(**with_tuples(each), settings=network or DEFAULT_SETTINGS)
            if "backbone" in each
            else LocalStatistics(**each)
            for each in state["contexts"]
        )
        for each in contexts:
            if each.step not in (16, 32) or each.stride not in (16, 32) or not 1 < each.overlap < 9:
                raise ValueError("its tiles do not fit the blocks")
        rest = {name: state[name] for name in ("parts", "surround", "across_slices", "margin")}
        if not 0 <= (slack := state["mask_slack"]) <= 1:
            raise ValueError("its limit of novelty is unsound")
        if state["margin"] not in (0, COARSEST_STEP):
            raise ValueError("its margin does not fit the grids")
        return cls(FilterBank(**state["filters"]), contexts, **rest, mask_slack=slack)
