import base64
import csv
import gc
import http.client
import io
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest
import tifffile
import uvicorn
from needs import unavailable
from PIL import Image
from scenes import fitted, scene
from surfaces import cloth, cloths, stained
from textures import tiles

import entrotex as et
from entrotex.cli import app as commands
from entrotex.cli.process import status_of
from entrotex.learn.inputs.samples import Sample
from entrotex.parallel import limit_workers, worker_count
from entrotex.server import app, connections, uploads
from entrotex.workflows.class_maps import ClassMapPredictor
from entrotex.workflows.classify.predicting import LabelPredictor
from entrotex.workflows.defects.predicting import DefectPredictor

TOKEN = "a token of some length"


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@contextmanager
def serving(predictor, task, token=None):
    """The port of a server on a thread of this process."""
    server = uvicorn.Server(app.Server(predictor, task, Sample("", None), token).config)
    with connections.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def call(port, body=None, path="/predict", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        (line,) = response.read().decode().splitlines()
        return response.status, json.loads(line)


@pytest.fixture(scope="module")
def detector():
    return et.DefectDetector("entropy").fit(cloths(5))


@pytest.fixture(scope="module")
def port(detector):
    with serving(DefectPredictor(detector.model_), "defects") as port:
        yield port


def test_the_command_gives_the_rows_of_predict_and_stops_at_a_signal(detector, tmp_path, capsys):
    detector.save(model := tmp_path / "a.model")
    (tmp_path / "a.png").write_bytes(body := png(stained(cloth(9))))
    assert status_of(commands, ["predict", str(model), str(tmp_path / "a.png")]) == 0
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))

    command = [sys.executable, "-m", "entrotex", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            status, answer = call(int(address.rpartition(":")[2]), body, "/predict?name=a.png")
        finally:
            process.send_signal(signal.SIGTERM)
    assert address.startswith("http://127.0.0.1:") and process.returncode == 128 + signal.SIGTERM
    assert (status, list(answer), answer["path"]) == (200, list(row), "a.png")
    assert (answer["status"], answer["score"]) == ("defect", float(row["score"]))
    assert " ".join(map(str, answer["boxes"][0])) == row["boxes"].split(";")[0]


def test_the_map_comes_on_request(port, detector):
    image = stained(cloth(9))
    heat = tifffile.imread(
        io.BytesIO(base64.b64decode(call(port, png(image), "/predict?map=tif")[1]["map"]))
    )
    np.testing.assert_allclose(heat, detector.assess([image])[0].heat_map, atol=1e-5)


def test_the_defects_come_as_objects_on_request(port, detector):
    image, path = stained(cloth(9)), "/predict?objects=1&pixel_size=0.5mm"
    (row,), (finding,) = call(port, png(image), path)[1]["objects"], detector.assess([image])
    assert (row["area"], row["unit"]) == (finding.defects[0].area / 4, "mm")
    assert call(port, png(cloth(1)), path)[1]["objects"] == []
    assert call(port, png(image), "/predict?objects=all")[0] == 400


def test_a_segmenter_and_a_classifier_are_served_too():
    image = scene()[0]
    with serving(ClassMapPredictor(fitted().model_), "segment") as port:
        answer = call(port, png(image), "/predict?map=png&pixel_size=2mm&objects=1")[1]
        assert call(port, path="/health")[1]["classes"] == ["brick", "grass", "gravel"]
    classes = np.asarray(Image.open(io.BytesIO(base64.b64decode(answer["map"]))))
    np.testing.assert_array_equal(classes, fitted().predict([image])[0])
    assert (answer["area of brick"], answer["unit"]) == (4 * (classes == 1).sum(), "mm²")
    assert sum(each["area"] for each in answer["objects"]) == 4 * classes.size
    assert answer["objects"][0]["outline"].startswith("MULTIPOLYGON")

    classifier = et.TextureClassifier("entropy").fit(*tiles(2))
    with serving(LabelPredictor(classifier.model_, top=2), "classify") as port:
        answer = call(port, png(tiles(1, names=["grass"])[0][0]), "/predict?map=png")[1]
        assert call(port, png(image), "/predict?objects=1")[1]["objects"]
    assert answer["label"] == "grass" != answer["label_2"] and answer["map"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ({"body": b""}, 400, "empty"),
        ({"body": b"/etc/hostname"}, 422, "image is not an image file"),
        ({"body": png(cloth(0))[:300]}, 422, "image is damaged"),
        ({"body": b"x", "path": "/predict?path=a.png"}, 400, "'path' is no parameter"),
        ({"body": b"x", "path": "/predict?map=../a"}, 400, "png or tif"),
        ({"body": png(cloth(0)), "path": "/predict?pixel_size=3"}, 422, "with its unit"),
        ({"body": b"x", "Content_Type": "multipart/form-data"}, 415, "not as a form"),
        ({"body": b"x", "Content_Length": str(2**40)}, 413, "128 MiB"),
        ({"body": b"x", "Host": "rebound.example"}, 403, "Host header"),
        ({"path": "/health", "Host": "localhost.example:80"}, 403, "Host header"),
        ({"body": b"x", "Origin": "https://other.example"}, 403, "other sites"),
        ({"path": "/predict"}, 405, "Method Not Allowed"),
        ({"path": "/a.png"}, 404, "Not Found"),
    ],
)
def test_a_bad_request_gets_one_line(port, arguments, status, words):
    found, answer = call(port, **arguments)
    assert (found, answer["status"]) == (status, "error") and words in answer["reason"]
    assert "entrotex-" not in answer["reason"]


def test_limits_hold_whatever_the_headers_say(port, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_PIXELS", 1000)
    assert "12,544 pixels, past the limit of 1,000" in call(port, png(cloth(0)))[1]["reason"]
    monkeypatch.setattr(app, "MOST_BYTES", 1000)
    assert call(port, iter([bytes(600)] * 2))[0] == 413


def test_the_pixel_limit_is_checked_before_decoding(port, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_PIXELS", 1000)
    status, row = call(port, png(cloth(0))[:100])  # Decoding would find it cut short.
    assert (status, row["reason"]) == (422, "image has 12,544 pixels, past the limit of 1,000")


@pytest.mark.parametrize("is_streamed", [False, True])
def test_the_pixel_limit_counts_bands(port, monkeypatch, is_streamed):
    monkeypatch.setattr(uploads, "MOST_PIXELS", 20_000)
    if is_streamed:
        monkeypatch.setattr("entrotex.io.formats.stacks.STREAMED_VALUES", 0)
    bands = np.dstack([*cloths(12)])
    tifffile.imwrite(file := io.BytesIO(), bands, photometric="minisblack", planarconfig="contig")
    reason = call(port, file.getvalue())[1]["reason"]
    assert reason == "image has 12,544 pixels, past the limit of 5,000 for 12 channels"


def test_the_pixel_limit_holds_at_the_models_pixel_size(monkeypatch):
    monkeypatch.setattr(uploads, "MOST_PIXELS", 20_000)
    model = et.DefectDetector("entropy", pixel_size="1mm").fit(cloths(3)).model_
    with serving(DefectPredictor(model), "defects") as port:
        assert call(port, png(cloth(0)), "/predict?pixel_size=1mm")[0] == 200
        assert call(port, png(cloth(0)), "/predict?pixel_size=4mm")[1]["reason"] == (
            "image, at the model's pixel size, has 200,704 pixels, past the limit of 20,000"
        )


def test_a_refused_body_does_not_stay_in_memory(port):
    body = b"This is no image."
    assert call(port, body)[0] == 422
    for _ in range(20):  # The thread that answered lets go of the body a moment later.
        assert call(port, path="/health")[0] == 200
    assert body not in [each.content for each in gc.get_objects() if type(each) is uploads.Upload]


def naming(kind, path):
    if kind == "ome":
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            'UUID="urn:uuid:1"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" '
            'Type="uint8" SizeX="112" SizeY="112" SizeC="1" SizeZ="1" SizeT="1"><TiffData>'
            f'<UUID FileName="{path}">urn:uuid:2</UUID></TiffData></Pixels></Image></OME>'
        )
        tifffile.imwrite(file := io.BytesIO(), cloth(1), description=xml, metadata=None)
        return file.getvalue()
    return {
        "vrt": '<VRTDataset rasterXSize="112" rasterYSize="112"><VRTRasterBand dataType="Byte" '
        f'band="1"><SimpleSource><SourceFilename>{path}</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>",
        "nhdr": "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 9 9\nencoding: raw\n"
        f"data file: {path}\n\n",
        "mhd": f"NDims = 2\nDimSize = 9 9\nElementType = MET_UCHAR\nElementDataFile = {path}\n",
    }[kind].encode()


@pytest.mark.parametrize("kind", ["vrt", "nhdr", "mhd", "ome"])
def test_a_body_can_neither_read_a_file_nor_learn_that_it_exists(port, tmp_path, kind):
    tifffile.imwrite(private := tmp_path / "private.tif", cloth(0))
    there, missing = (call(port, naming(kind, path)) for path in (private, tmp_path / "no.tif"))
    assert there == missing and there[0] == 422 and str(tmp_path) not in there[1]["reason"]


def test_a_header_with_its_own_pixels_is_read(port):
    header = b"NRRD0004\ntype: uint8\ndimension: 2\nsizes: 112 112\nencoding: raw\n\n"
    assert (
        call(port, header + cloth(9).tobytes())[1]["score"] == call(port, png(cloth(9)))[1]["score"]
    )


def test_overload_is_refused_and_a_stalled_client_loses_its_place(detector, monkeypatch):
    monkeypatch.setattr(app, "WAITING", 0)
    monkeypatch.setattr(app, "TIMEOUT", 2)
    monkeypatch.setattr(app, "worker_count", lambda: 1)
    with serving(DefectPredictor(detector.model_), "defects") as port, ExitStack() as stack:
        stalled = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
        stalled.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
            b"Expect: 100-continue\r\n\r\n"
        )
        assert b" 100 " in stalled.recv(999)  # The server now waits for this body.
        assert (call(port, b"x")[0], call(port, path="/health")[0]) == (503, 200)
        assert b" 408 " in stalled.recv(999)
        assert call(port, png(cloth(9)))[0] == 200


def test_silent_connections_are_dropped_and_a_slow_answer_is_not(detector, monkeypatch):
    dropped, answer = threading.Event(), uploads.answer
    monkeypatch.setattr(app, "TIMEOUT", 1)
    monkeypatch.setattr(uploads, "answer", lambda *given: dropped.wait(60) and answer(*given))
    with serving(DefectPredictor(detector.model_), "defects") as port, ExitStack() as stack:
        patient = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
        patient.request("POST", "/predict", png(cloth(9)))
        silent, halfway = (
            stack.enter_context(socket.create_connection(("127.0.0.1", port), 60)) for _ in range(2)
        )
        halfway.sendall(b"POST /predict HTTP/1.1\r\nHost: loc")
        assert silent.recv(999) == halfway.recv(999) == b""
        dropped.set()
        assert patient.getresponse().status == 200


def test_a_client_that_never_takes_its_answer_is_dropped(detector, monkeypatch):
    lost, size = threading.Event(), 2**25  # More than the system buffers
    monkeypatch.setattr(app, "TIMEOUT", 1)
    monkeypatch.setattr(uploads, "answer", lambda *_: {"map": "x" * size})
    lose = connections.TimedConnection.connection_lost
    monkeypatch.setattr(
        connections.TimedConnection, "connection_lost", lambda *given: lose(*given) or lost.set()
    )
    with (
        serving(DefectPredictor(detector.model_), "defects") as port,
        closing(http.client.HTTPConnection("127.0.0.1", port)) as client,
    ):
        client.request("POST", "/predict", b"x")
        assert lost.wait(60)


def test_requests_share_the_workers(detector, monkeypatch):
    """Each answer tells its thread, and how many threads it may use."""
    monkeypatch.setattr(
        uploads, "answer", lambda *_: {threading.current_thread().name: worker_count()}
    )
    with (
        limit_workers(1),
        serving(DefectPredictor(detector.model_), "defects") as port,
        ThreadPoolExecutor(4) as clients,
    ):
        rows = [row for _, row in clients.map(call, [port] * 8, [b"x"] * 8)]
    assert rows == [rows[0]] * 8 and [*rows[0].values()] == [1]


def test_another_address_needs_a_token(detector, capsys):
    assert status_of(commands, ["serve", "a.model", "--host", "0.0.0.0"]) == 1
    assert "needs a --token" in capsys.readouterr().err
    with serving(DefectPredictor(detector.model_), "defects", TOKEN) as port:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}):
            assert call(port, b"x", **headers)[0] == call(port, path="/health", **headers)[0] == 401
        assert call(port, png(cloth(9)), Authorization=f"Bearer {TOKEN}", Host="line-3")[0] == 200


def test_the_page_answers_a_dropped_image(detector):
    if (program := shutil.which("chromium")) is None:
        unavailable("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with (
        serving(DefectPredictor(detector.model_), "defects", TOKEN) as port,
        sync_playwright() as tool,
    ):
        page = tool.chromium.launch(executable_path=program).new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        page.get_by_text("Finds defects").wait_for()
        dropped = page.evaluate_handle(
            """bytes => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([new Uint8Array(bytes)], "<b>part</b>.png"));
                return transfer;
            }""",
            list(png(stained(cloth(9)))),
        )
        page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
        page.locator("#verdict.defect").wait_for()
        assert "<b>part</b>.png" in page.inner_text("#answer") and not page.locator("b").count()
        assert page.evaluate("map.decode().then(() => map.naturalWidth)") >= 112
