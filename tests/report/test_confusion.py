import numpy as np
import pytest
from matplotlib.figure import Figure

from entrotex.report.confusion import draw_confusion
from entrotex.report.page import embed


@pytest.mark.filterwarnings("error:Glyph")
def test_no_name_is_drawn_as_boxes():
    """Of Matplotlib's fonts, only STIX has the second name, and none has the third."""
    figure = Figure()
    draw_confusion(axes := figure.subplots(), np.eye(3), ["Ácer", "の", "銀杏"])
    embed(figure)
    *first, last = (label.get_text() for label in axes.get_yticklabels())
    assert first == ["Ácer", "の"] and last in ("銀杏", "class 3")
