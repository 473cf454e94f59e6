import errno
import os
import subprocess
import sys

import pytest
from made_files import dicom, geotiff, nifti, noise, picture

from entrotex.errors import InputError
from entrotex.io.output import check_target, whole_file
from entrotex.io.tables import write_table

HEADER = "path,status,reason\n"


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out.csv").write_text(HEADER + "earlier")
    return tmp_path / "out.csv"


def test_the_target_changes_only_at_the_end_and_stays_private(earlier):
    earlier.chmod(0o600)
    with whole_file(earlier) as draft:
        assert draft.name == earlier.name
        draft.write_text(HEADER + "new")
        assert earlier.read_text() == HEADER + "earlier"
    assert earlier.read_text() == HEADER + "new"
    assert earlier.stat().st_mode & 0o777 == 0o600
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)],
)
def test_a_failure_leaves_the_earlier_output_and_nothing_else(earlier, fault, seen):
    with pytest.raises(seen), whole_file(earlier) as draft:
        draft.write_text("half")
        raise fault
    assert earlier.read_text() == HEADER + "earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_the_next_run_clears_a_killed_runs_draft_but_not_a_live_one(earlier):
    code = (
        "import os; from entrotex.io.output import whole_file\n"
        f"with whole_file({str(earlier)!r}) as draft: draft.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert earlier.read_text() == HEADER + "earlier"
    with whole_file(earlier) as slow:
        slow.write_text(HEADER + "slow")
        with whole_file(earlier) as quick:
            quick.write_text(HEADER + "quick")
    assert earlier.read_text() == HEADER + "slow"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_link_is_written_through(earlier, tmp_path):
    (tmp_path / "link.csv").symlink_to(earlier)
    with whole_file(tmp_path / "link.csv") as draft:
        draft.write_text(HEADER + "new")
    assert earlier.read_text() == HEADER + "new"


def test_an_input_is_safe_under_any_name(earlier, tmp_path):
    (tmp_path / "soft").symlink_to(earlier)
    (tmp_path / "hard").hardlink_to(earlier)
    for name in ("soft", "hard", f"../{tmp_path.name}/out.csv"):
        with pytest.raises(InputError, match="is an input"):
            check_target(tmp_path / name, [earlier])


def test_what_is_not_an_earlier_output_is_not_replaced(tmp_path):
    (tmp_path / "photos.zarr").mkdir()
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("photos.zarr", "a folder"), ("pipe", "regular"), ("a/b", "no folder")]:
        with pytest.raises(InputError, match=cause):
            check_target(tmp_path / name)


def test_a_users_file_is_never_replaced(tmp_path):
    (tmp_path / "labels.csv").write_text("Path;Label\na.png;oak\n")
    (tmp_path / "patients.csv").write_text("id,age,stage\nP1,61,II\n")
    (tmp_path / "checked.csv").write_text("path,label,status,notes\na.png,oak,done,torn\n")
    (tmp_path / "index.html").write_text("<!DOCTYPE html><p>My page")
    write_table([{"id": "P1", "age": 61}], tmp_path / "patients.parquet")
    for name in ("thesis.tex", "notes.txt", "results.md", "Makefile", "words.model", "a.jsonl"):
        (tmp_path / name).write_text("Chapter 1")
    picture(tmp_path / "b.png", noise(4, 4))
    geotiff(tmp_path / "scene.tif", noise(4, 4))
    nifti(tmp_path / "scan.nii.gz", noise(2, 4, 4))
    dicom(tmp_path / "IM1", noise(4, 4), bits=8)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="would replace an? .* that entrotex did not make"):
            check_target(path)


def test_an_output_replaces_only_its_own_kind(tmp_path):
    target = tmp_path / "figure.png"
    for seed in (0, 1):
        with whole_file(target) as draft:
            picture(draft, noise(4, 4, seed=seed))
    before = target.read_bytes()
    with pytest.raises(InputError, match="would replace a map"):
        check_target(target, kind="model")
    with pytest.raises(InputError, match="would replace a map"), whole_file(target) as draft:
        draft.write_text("<!DOCTYPE html><footer>Made by entrotex")
    assert target.read_bytes() == before


def test_a_dash_does_not_become_a_file():
    with pytest.raises(InputError, match="printed if you name none"):
        check_target("-")


def test_corrected_labels_outlive_the_next_prediction(tmp_path):
    table, row = tmp_path / "answers.csv", {"path": "a.png", "label": "oak", "predicted": "oak"}
    rows = [row | {"probability": 0.9, "status": "ok"}]
    write_table(rows, table)
    write_table(rows, table)
    assert list(tmp_path.iterdir()) == [table]
    for number, label in enumerate(["ash", "elm"], 1):
        corrected = table.read_text().replace("oak", label, 1).replace(",", ";")
        table.write_text(corrected)
        with pytest.warns(UserWarning, match=f"kept in .*answers-corrected-{number}.csv"):
            write_table(rows, table)
        assert (tmp_path / f"answers-corrected-{number}.csv").read_text() == corrected
        assert label not in table.read_text()


def test_a_table_without_rows_replaces_one_with_rows(tmp_path):
    write_table([{"path": "a.png", "object": 1, "pixels": 9}], tmp_path / "objects.jsonl")
    write_table([], tmp_path / "objects.jsonl")
    assert (tmp_path / "objects.jsonl").read_text() == ""
