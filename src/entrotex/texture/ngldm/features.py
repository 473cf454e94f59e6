"""Dependence features (Sun and Wee 1983), as IBSI defines them."""

from entrotex.texture.counting import sizes
from entrotex.texture.family import Family, Feature
from entrotex.texture.ngldm.matrices import count_dependences

FEATURES = {
    "low_dependence_emphasis": Feature(sizes.emphasis(j=-2), "lde", "SmallDependenceEmphasis"),
    "high_dependence_emphasis": Feature(sizes.emphasis(j=2), "hde", "LargeDependenceEmphasis"),
    "low_level_emphasis": Feature(sizes.emphasis(i=-2), "lgce", "LowGrayLevelEmphasis"),
    "high_level_emphasis": Feature(sizes.emphasis(i=2), "hgce", "HighGrayLevelEmphasis"),
    "low_dependence_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=-2), "ldlge", "SmallDependenceLowGrayLevelEmphasis"
    ),
    "low_dependence_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=-2), "ldhge", "SmallDependenceHighGrayLevelEmphasis"
    ),
    "high_dependence_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=2), "hdlge", "LargeDependenceLowGrayLevelEmphasis"
    ),
    "high_dependence_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=2), "hdhge", "LargeDependenceHighGrayLevelEmphasis"
    ),
    "level_non_uniformity": Feature(sizes.level_non_uniformity, "glnu", "GrayLevelNonUniformity"),
    "normalised_level_non_uniformity": Feature(
        sizes.normalised(sizes.level_non_uniformity), "glnu_norm"
    ),
    "dependence_non_uniformity": Feature(
        sizes.size_non_uniformity, "dcnu", "DependenceNonUniformity"
    ),
    "normalised_dependence_non_uniformity": Feature(
        sizes.normalised(sizes.size_non_uniformity),
        "dcnu_norm",
        "DependenceNonUniformityNormalized",
    ),
    "dependence_percentage": Feature(sizes.percentage, "dc_perc"),
    "level_variance": Feature(sizes.level_variance, "gl_var", "GrayLevelVariance"),
    "dependence_variance": Feature(sizes.size_variance, "dc_var", "DependenceVariance"),
    "entropy": Feature(sizes.entropy, "dc_entr", "DependenceEntropy"),
    "energy": Feature(sizes.energy, "dc_energy"),
}

NGLDM = Family(
    "ngldm",
    count_dependences,
    FEATURES,
    tuple(FEATURES),
    sizes.ENTROPIES,
    ibsi="ngl",
    pyradiomics="gldm",
)
