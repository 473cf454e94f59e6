"""Co-occurrence as a family: what others call its features, and its entropies."""

from entrotex.texture.family import Family, Feature
from entrotex.texture.glcm.features import FEATURES, HARALICK
from entrotex.texture.glcm.matrices import Matrices

NO_PAIRS = "there are no pairs (no two valid pixels are one offset apart)"
_IBSI_AND_PYRADIOMICS = {
    "joint_maximum": ("joint_max", "MaximumProbability"),
    "joint_average": ("joint_avg", "JointAverage"),
    "joint_variance": ("joint_var", "SumSquares"),
    "entropy": ("joint_entr", "JointEntropy"),
    "difference_average": ("diff_avg", "DifferenceAverage"),
    "difference_variance": ("diff_var", "DifferenceVariance"),
    "difference_entropy": ("diff_entr", "DifferenceEntropy"),
    "sum_average": ("sum_avg", "SumAverage"),
    "sum_variance": ("sum_var", None),
    "sum_entropy": ("sum_entr", "SumEntropy"),
    "asm": ("energy", "JointEnergy"),
    "contrast": ("contrast", "Contrast"),
    "dissimilarity": ("dissimilarity", None),
    "inverse_difference": ("inv_diff", "Id"),
    "normalised_inverse_difference": ("inv_diff_norm", "Idn"),
    "homogeneity": ("inv_diff_mom", "Idm"),
    "normalised_inverse_difference_moment": ("inv_diff_mom_norm", "Idmn"),
    "inverse_variance": ("inv_var", "InverseVariance"),
    "correlation": ("corr", "Correlation"),
    "autocorrelation": ("auto_corr", "Autocorrelation"),
    "cluster_tendency": ("clust_tend", "ClusterTendency"),
    "cluster_shade": ("clust_shade", "ClusterShade"),
    "cluster_prominence": ("clust_prom", "ClusterProminence"),
    "information_correlation_1": ("info_corr1", "Imc1"),
    "information_correlation_2": ("info_corr2", "Imc2"),
}


GLCM = Family(
    "glcm",
    Matrices,
    {
        **{name: Feature(f, *_IBSI_AND_PYRADIOMICS.get(name, ())) for name, f in HARALICK.items()},
        "maximal_correlation": Feature(lambda m: m.maximal_correlation, pyradiomics="MCC"),
    },
    FEATURES,
    {
        "": lambda m: (m.distribution("joint"), m.levels**2),
        "sum_": lambda m: (m.distribution("sum"), 2 * m.levels - 1),
        "difference_": lambda m: (m.distribution("difference"), m.levels),
    },
    has_outcomes=True,
    matrices="direction",
    ibsi="cm",
    pyradiomics="glcm",
    uses_distance=True,
    why_empty=NO_PAIRS,
)
