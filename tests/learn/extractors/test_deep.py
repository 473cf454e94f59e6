import numpy as np
import pytest
from skimage import data
from textures import CONVNEXT, DINO, RESNET, need_weights, photograph, seen

from entrotex.learn.extractors.deep import DeepStatistics
from entrotex.learn.extractors.framing import close_ups, whole_frame
from entrotex.learn.extractors.grain import GrainStatistics
from entrotex.learn.inputs.picture import Picture


def picture(pixels, mask=None):
    return seen(pixels, mask=mask)


@pytest.fixture
def deep():
    need_weights(DINO)
    return DeepStatistics(DINO)


def test_it_equals_timms_own_forward_pass(deep, monkeypatch):
    import timm
    import torch

    pixels = np.ascontiguousarray(data.astronaut()[:196, :280])
    model = timm.create_model(DINO, pretrained=True, dynamic_img_size=True).eval()
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    batch = ((torch.from_numpy(pixels) / 255 - mean) / std).permute(2, 0, 1)[None]
    with torch.no_grad():
        final, layers = model.forward_intermediates(batch, norm=True, output_fmt="NLC")
    parts = [[each[0].mean(0), each[0].std(0, correction=0)] for each in layers]
    parts[-1][1] = final[0, 0]
    expected = torch.cat(sum(parts, [])).numpy()

    monkeypatch.setenv("ENTROTEX_PRECISION", "float32")
    np.testing.assert_allclose(deep([Picture(pixels)])[0], expected, atol=2e-3)
    monkeypatch.setenv("ENTROTEX_PRECISION", "int8")
    error = np.linalg.norm(deep([Picture(pixels)])[0] - expected) / np.linalg.norm(expected)
    assert 1e-5 < error < 0.05


@pytest.mark.parametrize(
    "deep", [DeepStatistics(DINO), DeepStatistics(RESNET), GrainStatistics(RESNET)]
)
def test_any_shape_gives_the_named_features(deep):
    need_weights(deep.backbone)
    rng = np.random.default_rng(0)
    shapes = [(1, 1), (3, 900), (5000, 2), (700, 900), (40, 20_000)]
    pictures = [picture(rng.integers(256, size=shape, dtype=np.uint8)) for shape in shapes]
    speck = np.zeros((800, 800), bool)
    speck[[0, -1], [0, -1]] = True
    pictures.append(picture(rng.integers(256, size=speck.shape, dtype=np.uint8), speck))
    rows = deep(pictures)
    assert rows.shape == (6, sum(map(len, deep.columns().values())))
    assert np.isfinite(rows).all()


def test_a_row_does_not_depend_on_its_batch(deep):
    pictures = [picture(photograph(name)[:90, :90]) for name in ("brick", "grass")]
    np.testing.assert_array_equal(deep(pictures)[1], deep(pictures[1:])[0])


def test_fine_grain_survives_in_twelve_megapixels(deep):
    def grain(size, seed):
        noise = np.random.default_rng(seed).integers(
            108, 148, (3000 // size, 4000 // size), np.uint8
        )
        return picture(noise.repeat(size, 0).repeat(size, 1))

    early = deep([grain(1, 0), grain(1, 1), grain(2, 2)])[:, :3072]
    assert np.linalg.norm(early[0] - early[2]) > 5 * np.linalg.norm(early[0] - early[1])


def test_the_background_does_not_matter(deep):
    rows, columns = np.mgrid[:128, :128]
    disc = np.hypot(rows - 64, columns - 64) < 60
    leaf = photograph("grass")[:128, :128]
    on_brick = picture(np.where(disc, leaf, photograph("brick")[:128, :128]), disc)
    on_white = picture(np.dstack([np.where(disc, leaf, 255), 255 * disc]).astype(np.uint8))
    np.testing.assert_array_equal(deep([on_brick]), deep([on_white]))


@pytest.mark.parametrize("shape", [(60, 1200), (900, 100), (300, 400)])
def test_a_circle_stays_round(shape):
    rows, columns = np.indices(shape)
    disc = np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) < 20
    shown = whole_frame(picture(disc), 224, 14, None).pixels[..., 0] > 127
    assert abs(shown.any(axis=0).sum() - shown.any(axis=1).sum()) <= 1


def test_close_ups_are_exact_pixels_and_avoid_the_background():
    rows, columns = np.mgrid[:1000, :1000]
    pixels = ((rows + columns) % 2 * 255).astype(np.uint8)
    frames = close_ups(picture(pixels, rows > columns), 1, (112, 112))
    assert len(frames) > 4
    assert all(frame.valid.mean() > 0.9 for frame in frames)
    assert all(set(np.unique(frame.pixels[frame.valid == 1])) == {0, 255} for frame in frames)


@pytest.mark.parametrize("name", [CONVNEXT, RESNET])
def test_grain_statistics_equal_numpys(name):
    need_weights(name)
    grain, shown = GrainStatistics(name), Picture(data.astronaut()[:160, :200].copy())
    frames = np.stack([frame.pixels for frame in close_ups(shown, 0.8, (80, 80), count=2)])
    first, second = (np.vstack(np.vstack(each)).T for each in grain.load().grids(frames, [0, 1]))
    spread = first.std(axis=1)
    correlations = np.cov(first, bias=True) / np.outer(spread + 1e-3, spread + 1e-3)
    expected = [first.mean(1), spread, second.mean(1), second.std(1)]
    expected = np.concatenate([*expected, correlations[np.triu_indices(len(first), 1)]])
    np.testing.assert_allclose(grain([shown])[0], expected, rtol=1e-4, atol=1e-3)


def test_a_mask_moves_only_the_close_ups_that_it_touches():
    pixels = np.tile(np.arange(1200) // 5, (900, 1)).astype(np.uint8)
    keep = np.ones(pixels.shape, bool)
    keep[700:, 1:] = False
    plain, masked = (close_ups(picture(pixels, mask), 1, (64, 64)) for mask in (None, keep))
    np.testing.assert_array_equal([f.pixels for f in masked[:6]], [f.pixels for f in plain[:6]])
