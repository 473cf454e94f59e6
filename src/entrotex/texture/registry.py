"""The families of texture features, by name."""

from entrotex.texture.glcm.family import GLCM
from entrotex.texture.gldzm.features import GLDZM
from entrotex.texture.glrlm.features import GLRLM
from entrotex.texture.glszm.features import GLSZM
from entrotex.texture.histogram.features import HISTOGRAM
from entrotex.texture.intensity.features import INTENSITY
from entrotex.texture.lbp.features import LBP
from entrotex.texture.ngldm.features import NGLDM
from entrotex.texture.ngtdm.features import NGTDM

FAMILIES = {
    family.name: family
    for family in (INTENSITY, HISTOGRAM, GLCM, GLRLM, GLSZM, GLDZM, NGTDM, NGLDM, LBP)
}
