import os
import signal
import subprocess
import sys
import time

import pytest
from made_files import geotiff, noise, picture

import entrotex

ENTROTEX = [sys.executable, "-m", "entrotex"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def test_version_and_overview(cli):
    assert cli("--version").out == f"entrotex {entrotex.__version__}\n"
    assert "features" in cli("").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mapp", "mapp"),
        ("map a.png", "--output"),
        ("map a -o b --levels x", "--levels"),
        ("map a -o", "'entrotex map --help'"),
        ("reproduce", "tsallis-cnn, gaussian-glcm"),
    ],
)
def test_a_bad_option_gets_one_line(cli, line, cause):
    (message,) = cli(line, status=2).err.splitlines()
    assert cause in message


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "entrotex", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in report.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pydantic", "rich"}


@posix
@pytest.mark.parametrize("arguments", [["--help"], ["features", "a.png"]])
def test_a_closed_pipe_is_silent(tmp_path, arguments):
    picture(tmp_path / "a.png", noise(9, 9))
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(ENTROTEX + arguments, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@posix
@pytest.mark.parametrize(("closed", "image", "status"), [(1, "a.png", 0), (2, "missing.png", 1)])
def test_a_closed_stream_sends_nothing_to_the_other(tmp_path, closed, image, status):
    picture(tmp_path / "a.png", noise(9, 9))
    command = [*ENTROTEX, "map", image, "-o", "b.tif"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, preexec_fn=lambda: os.close(closed)
    )
    assert (done.returncode, done.stdout, done.stderr) == (status, b"", b"")


def test_a_message_of_gdals_that_is_not_utf8_adds_no_line(tmp_path):
    geotiff(tmp_path / "a.tif", noise(9, 9))
    (tmp_path / "a.vrt").write_text(
        '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand band="1"><SimpleSource>'
        '<SourceFilename relativeToVRT="1">a.tif</SourceFilename><é x="0"/>'
        "</SimpleSource></VRTRasterBand></VRTDataset>",
        encoding="utf-8",
    )
    done = subprocess.run([*ENTROTEX, "features", "a.vrt"], cwd=tmp_path, capture_output=True)
    (line,) = done.stderr.splitlines()
    assert line.startswith(b"entrotex: a.vrt is damaged")


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_the_earlier_output(tmp_path, name):
    geotiff(tmp_path / "a.tif", noise(2000, 2000))
    (tmp_path / "b.tif").write_text("earlier")
    process = subprocess.Popen(
        [
            *ENTROTEX,
            "map",
            "a.tif",
            "-o",
            "b.tif",
            "--feature",
            "entropy,asm,renyi,tsallis,gaussian",
        ],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        # A shell starts background jobs deaf to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not any(tmp_path.glob(".*/b.tif")):
        time.sleep(0.01)
    number = getattr(signal, name)
    process.send_signal(number)
    assert process.communicate()[1] == b""
    assert process.returncode == (-number if name == "SIGKILL" else 128 + number)
    assert (tmp_path / "b.tif").read_text() == "earlier"
    if name != "SIGKILL":
        assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tif", "b.tif"]


@posix
@pytest.mark.parametrize("target", ["b.tif", "b.nii.gz", "b.png", "b.zarr"])
def test_a_full_disk_leaves_the_earlier_output(cli, tmp_path, target):
    import resource

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    geotiff(tmp_path / "a.tif", noise(200, 200))
    cli(f"map a.tif -o {target}")
    earlier, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        printed = cli(f"map a.tif -o {target} --levels 64", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert printed.err == f"entrotex: cannot write {target}: File too large\n"
    assert contents() == earlier


def test_a_signal_during_a_librarys_callback_still_stops_the_command():
    code = """if True:
        import signal, time, click
        from entrotex.cli.process import run

        class Resource:
            def __del__(self):
                signal.raise_signal(signal.SIGTERM)

        @click.command()
        def work():
            Resource()
            for _ in range(3000):
                time.sleep(0.01)

        run(work)
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 128 + signal.SIGTERM
