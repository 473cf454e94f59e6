import csv
import io
import math
import sys

import numpy as np
import pyarrow.parquet
import pytest

from entrotex.errors import InputError
from entrotex.io.recorded import read_settings
from entrotex.io.tables import table_writer, write_table
from entrotex.workflows.ranges import recorded_bins


def through_csv(tmp_path, values):
    (tmp_path / "t.csv").unlink(missing_ok=True)
    write_table([{"value": value, "row": 1} for value in values], tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        return [row["value"] for row in csv.DictReader(file)]


def test_ordinary_values_come_back_as_they_were(tmp_path):
    names = ["007", "NA", 'a, "b"', "érable", "-1", "++", "a=b"]
    assert through_csv(tmp_path, names) == names
    numbers = [np.float64(1 / 3), -2, math.nan, None]
    assert through_csv(tmp_path, numbers) == [repr(1 / 3), "-2", "NaN", ""]


def test_a_formula_stays_text(tmp_path):
    names = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1"]
    assert through_csv(tmp_path, names) == [f"'{name}" for name in names]


def test_a_terminal_obeys_nothing(capsys):
    write_table([{"path": "a\x1b[2J\r\x9b\u202e\udcff"}], None)
    assert capsys.readouterr().out == "path\na\\x1b[2J\\r\\x9b\\u202e\\udcff\n"


def test_parquet_keeps_names_and_types(tmp_path):
    write_table([{"path": "=1", "n": 2}, {"path": "\udcff", "x": 0.5}], tmp_path / "t.parquet")
    columns = pyarrow.parquet.read_table(tmp_path / "t.parquet").to_pydict()
    assert columns == {"path": ["=1", "\\udcff"], "n": [2, None], "x": [None, 0.5]}


def test_csv_is_not_passed_off_as_another_format(tmp_path):
    with pytest.raises(InputError, match=".csv, .parquet or .jsonl"):
        write_table([{"a": 1}], tmp_path / "t.xlsx")


def test_grey_and_colour_labels_share_a_parquet_column(tmp_path):
    write_table([{"label": 3}, {"label": "#ff0000"}, {"label": None}], tmp_path / "t.parquet")
    labels = pyarrow.parquet.read_table(tmp_path / "t.parquet")["label"]
    assert labels.to_pylist() == ["3", "#ff0000", None]


def test_redirected_rows_arrive_one_by_one_in_utf8(monkeypatch):
    pipe = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BufferedWriter(pipe), "cp1252"))
    with table_writer(["label"], None) as write:
        write({"label": "β"})
        assert pipe.getvalue() == "label\nβ\n".encode()


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_tables_settings_come_back_exactly(tmp_path, name):
    row = {"path": "a.png", "levels": 32, "range_low": -1 / 3, "range_high": 1e22}
    write_table([row | {"note": ""}], tmp_path / name)
    assert read_settings(tmp_path / name) == [row]


def test_settings_that_a_spreadsheet_has_rewritten_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("path;levels;range_low;range_high\na.png;32;0;1,200\n")
    with pytest.raises(InputError, match="row 2: its range_high, '1,200', is not a plain number"):
        read_settings(tmp_path / "t.csv")


def test_recorded_bins_survive_a_tidied_header(tmp_path):
    (tmp_path / "a.csv").write_text("Path,Levels,Bin Width,Range Low,RANGE_HIGH\na,4,25,0,90\n")
    (bins,) = recorded_bins(tmp_path / "a.csv").values()
    assert (bins.bin_width, tuple(bins.value_range)) == (25, (0, 90))
