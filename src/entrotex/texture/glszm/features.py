"""Size zone features (Thibault et al. 2014), as IBSI defines them."""

from entrotex.texture.counting import sizes
from entrotex.texture.family import Family, Feature
from entrotex.texture.glszm.matrices import count_zone_sizes

FEATURES = {
    "small_zone_emphasis": Feature(sizes.emphasis(j=-2), "sze", "SmallAreaEmphasis"),
    "large_zone_emphasis": Feature(sizes.emphasis(j=2), "lze", "LargeAreaEmphasis"),
    "low_level_emphasis": Feature(sizes.emphasis(i=-2), "lgze", "LowGrayLevelZoneEmphasis"),
    "high_level_emphasis": Feature(sizes.emphasis(i=2), "hgze", "HighGrayLevelZoneEmphasis"),
    "small_zone_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=-2), "szlge", "SmallAreaLowGrayLevelEmphasis"
    ),
    "small_zone_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=-2), "szhge", "SmallAreaHighGrayLevelEmphasis"
    ),
    "large_zone_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=2), "lzlge", "LargeAreaLowGrayLevelEmphasis"
    ),
    "large_zone_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=2), "lzhge", "LargeAreaHighGrayLevelEmphasis"
    ),
    "level_non_uniformity": Feature(sizes.level_non_uniformity, "glnu", "GrayLevelNonUniformity"),
    "normalised_level_non_uniformity": Feature(
        sizes.normalised(sizes.level_non_uniformity),
        "glnu_norm",
        "GrayLevelNonUniformityNormalized",
    ),
    "size_non_uniformity": Feature(sizes.size_non_uniformity, "zsnu", "SizeZoneNonUniformity"),
    "normalised_size_non_uniformity": Feature(
        sizes.normalised(sizes.size_non_uniformity), "zsnu_norm", "SizeZoneNonUniformityNormalized"
    ),
    "zone_percentage": Feature(sizes.percentage, "z_perc", "ZonePercentage"),
    "level_variance": Feature(sizes.level_variance, "gl_var", "GrayLevelVariance"),
    "size_variance": Feature(sizes.size_variance, "zs_var", "ZoneVariance"),
    "entropy": Feature(sizes.entropy, "zs_entr", "ZoneEntropy"),
}

GLSZM = Family(
    "glszm",
    count_zone_sizes,
    FEATURES,
    tuple(FEATURES),
    sizes.ENTROPIES,
    ibsi="szm",
    pyradiomics="glszm",
)
