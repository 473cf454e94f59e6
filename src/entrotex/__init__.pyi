from .arrays.quantization import Quantization as Quantization
from .arrays.quantization import quantize as quantize
from .errors import InputError as InputError
from .io.images import read_image as read_image
from .io.images import read_volume as read_volume
from .learn.classify.classifier import TextureClassifier as TextureClassifier
from .learn.classify.evaluation import evaluate as evaluate
from .learn.features import TextureFeatures as TextureFeatures
from .measures.distributions import conditional_entropy as conditional_entropy
from .measures.distributions import entropy as entropy
from .measures.distributions import jensen_shannon as jensen_shannon
from .measures.distributions import joint_entropy as joint_entropy
from .measures.distributions import relative_entropy as relative_entropy
from .texture.entropy_map import entropy_map as entropy_map
from .texture.glcm.maps import glcm_map as glcm_map
from .texture.glcm.regions import NoPairsWarning as NoPairsWarning
from .texture.glcm.regions import glcm as glcm
from .texture.glcm.regions import glcm_features as glcm_features
from .texture.polar_map import polar_map as polar_map
from .texture.regularity.search import regularity as regularity

__version__: str
from .learn.classify.classifier import Prediction as Prediction
from .learn.classify.scores import Evaluation as Evaluation
from .learn.heads.kernel_mix import KernelMix as KernelMix
from .networks.settings import NetworkSettings as NetworkSettings
from .progress import Cancelled as Cancelled
from .progress import Monitor as Monitor
