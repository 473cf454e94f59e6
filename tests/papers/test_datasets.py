import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from entrotex import InputError
from entrotex.papers import datasets
from entrotex.papers.datasets import gather

pytestmark = pytest.mark.filterwarnings("ignore:.* holds 2 images")

# Two images of each, and what else their archives hold.
LAYOUTS = {
    "KTH-TIPS-2b": ["KTH-TIPS2-b/cork/sample_a/1.png", "KTH-TIPS2-b/wool/sample_d/1.png"],
    "FMD": ["FMD/image/glass/1.jpg", "FMD/image/wood/1.jpg", "FMD/mask/wood/1.jpg"],
    "UIUC": ["uiuc/T01_bark1/T01_01.jpg", "uiuc/T25_plaid/T25_40.jpg"],
    "UMD": ["UMD/1/a.png", "UMD/25/a.png", "UMD/25/Thumbs.db"],
    "1200Tex": ["LeavesTex1200/c01_001_a_w01.png", "LeavesTex1200/c20_020_a_w03.png"],
}


@pytest.fixture
def root(tmp_path):
    for name in sum(LAYOUTS.values(), []):
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).touch()
    return tmp_path / "data"


@pytest.fixture
def serve(root, tmp_path, monkeypatch):
    """Make one data set the only one, to be had from a server on this machine."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def offer(index, kind, checksum=None, file=None):
        data_set = datasets.DATA_SETS[index]
        archive = Path(shutil.make_archive(tmp_path / "a", kind, data_set.locate([root])))
        address = f"http://127.0.0.1:{server.server_port}/{file or archive.name}"
        checksum = checksum or hashlib.md5(archive.read_bytes()).hexdigest()
        offered = replace(data_set, archives={address: f"md5:{checksum}"})
        monkeypatch.setattr(datasets, "DATA_SETS", [offered])
        (tmp_path / "new").mkdir()
        return requests

    yield offer
    server.shutdown()
    server.server_close()


def test_official_layouts_are_read(root):
    with pytest.warns(UserWarning, match="holds 2 images"):
        found = gather([root], [], download=False)
    assert {name: each.labels for name, each in found.items()} == {
        "KTH-TIPS-2b": ["cork", "wool"],
        "FMD": ["glass", "wood"],
        "UIUC": ["T01", "T25"],
        "UMD": ["1", "25"],
        "1200Tex": ["01", "20"],
    }
    assert [each.groups for each in found.values()] == [["a", "d"], None, None, None, None]


def test_a_folder_of_any_name_serves_one_named_data_set(root):
    assert list(gather([root / "FMD" / "image"], ["fmd"], download=False)) == ["FMD"]
    with pytest.raises(InputError, match="say which it is with `only`"):
        gather([root / "FMD" / "image"], [], download=False)
    with pytest.raises(InputError, match="does not hold UIUC"):
        gather([root / "FMD"], ["UIUC"], download=False)


@pytest.mark.parametrize(("index", "kind"), [(0, "tar"), (1, "zip")])
def test_a_download_is_unpacked_and_made_once(serve, tmp_path, index, kind):
    requests = serve(index, kind)
    for _ in range(2):
        (collection,) = gather([tmp_path / "new"], [], download=True).values()
        assert len(collection.paths) == 2
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("fault", "cause"), [({"checksum": "0" * 32}, "checksum"), ({"file": "gone.zip"}, "HTTPError")]
)
def test_a_bad_download_is_named_and_not_kept(serve, tmp_path, fault, cause):
    serve(1, "zip", **fault)
    with pytest.raises(InputError, match=f"cannot download .*{cause}"):
        gather([tmp_path / "new"], [], download=True)
    assert not any(path.is_file() for path in (tmp_path / "new").rglob("*"))
