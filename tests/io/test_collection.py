import csv
import io
import os
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_files import noise, picture

from entrotex.errors import InputError
from entrotex.io.cohort import read_cohort
from entrotex.io.collection import read_collection
from entrotex.io.folders import find_images, folder_fault
from entrotex.io.tables import write_table

ROWS = [
    ["oak/a 1.png", "007", "north"],
    ["oak/deep/B.PNG", "NA", "1.10"],
    ["érable/c,d.png", "érable; rouge", "north"],
]
HEADER = ["path", "label", "group"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaves")
    for name, *_ in ROWS:
        picture(folder / name, noise(4, 4))
    return folder


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read_table(folder, content):
    (folder / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_collection(folder / "table.csv")


def assert_clean(collection, folder):
    rows = zip(collection.names, collection.labels, collection.groups, strict=True)
    assert list(map(list, rows)) == ROWS
    assert collection.paths == [folder / name for name, *_ in ROWS]


def test_a_folder_as_people_keep_it(tmp_path):
    names = ["Eiche grün/.hidden.png", "Eiche grün/a b.JPG", "ash/x/y/1.png", "ash/z.png"]
    for name in [*names, "__MACOSX/ash/1.png", "ash/.ipynb_checkpoints/z.png", "ash/._z.png"]:
        picture(tmp_path / name, noise(4, 4))
    for junk in ("Thumbs.db", ".DS_Store", "ash/notes.txt", "ash/desktop.ini"):
        (tmp_path / junk).write_text("BMW parts")
    (tmp_path / "ash/x/up").symlink_to(tmp_path)
    (tmp_path / "ash/above").symlink_to(tmp_path.parent)
    collection = read_collection(tmp_path)
    assert collection.names == names
    assert collection.labels == ["Eiche grün", "Eiche grün", "ash", "ash"]
    assert collection.groups is None


def test_nothing_that_may_be_an_image_is_dropped(tmp_path):
    picture(tmp_path / "elsewhere/linked.png", noise(4, 4))
    picture(tmp_path / "in/no_suffix", noise(4, 4), format="JPEG")
    (tmp_path / "in/empty.png").touch()
    (tmp_path / "in/camera.CR3").write_bytes(b"raw")
    (tmp_path / "in/folder").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/unmounted").symlink_to(tmp_path / "gone")
    found = [path.name for path in find_images([tmp_path / "in"])]
    assert found == ["camera.CR3", "empty.png", "linked.png", "no_suffix", "unmounted"]


def test_folder_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="gone: no such folder"):
        read_collection(tmp_path / "gone")
    with pytest.raises(InputError, match="holds no images"):
        read_collection(tmp_path)
    picture(tmp_path / "loose.png", noise(4, 4))
    with pytest.raises(InputError, match="are in no class"):
        read_collection(tmp_path)
    picture(tmp_path / "oak/1.png", noise(4, 4))
    with pytest.raises(InputError, match="loose.png is in no class"):
        read_collection(tmp_path)


@settings(max_examples=200)
@given(
    delimiter=st.sampled_from(",;\t|"),
    lineterminator=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    case=st.sampled_from([str.lower, str.upper, str.title, " {} ".format]),
    order=st.permutations(range(4)),
    title=st.sampled_from([[], [["Leaves, 2024; by path"], []], [[], ["", ""]]]),
    gap=st.sampled_from([[], [[]], [["", " ", ""]]]),
    slash=st.sampled_from("/\\"),
)
def test_a_table_however_it_is_saved(folder, encoding, case, order, title, gap, slash, **dialect):
    rows = [[case(name) for name in [*HEADER, "notes"]]]
    rows += [[path.replace("/", slash), label, group, "a\r\nb"] for path, label, group in ROWS]
    header, first, *rest = ([row[index] for index in order] for row in rows)
    text = as_text([*title, header, first, *gap, *rest, *gap], **dialect)
    assert_clean(read_table(folder, text.encode(encoding)), folder)


def test_accents_match_however_they_are_composed(folder):
    collection = read_table(folder, unicodedata.normalize("NFD", as_text([HEADER, *ROWS])))
    assert collection.paths[2].is_file()
    assert collection.labels[2] == ROWS[2][1]


def test_names_that_look_alike(folder):
    rows = [[ROWS[0][0], label] for label in ("red oak", "red\xa0oak", "red  oak", "Red oak")]
    with pytest.warns(UserWarning, match="'red oak' and 'Red oak'"):
        collection = read_table(folder, as_text([HEADER[:2], *rows]))
    assert collection.labels == [*["red oak"] * 3, "Red oak"]


def test_an_excel_table_reads_as_it_is_shown(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["Leaves"], [], ["File name", "Class", "Group"], *ROWS]:
        sheet.append([None, *row])
    sheet["C4"], sheet["D5"] = 7, 1.1
    sheet["C4"].number_format, sheet["D5"].number_format = "000", "0.00"
    book.save(folder / "table.xlsx")
    assert_clean(read_collection(folder / "table.xlsx"), folder)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("oak/a 1.png,oak\n", "no header"),
        ("path,label\n", "no rows"),
        ("path,label\noak/a 1.png,\n", "row 2 has no label"),
        ("path,label,group\n\noak/a 1.png,oak\n", "row 3 has no group"),
        ("path,label\noak/a 1.png,oak,red\n", "row 2 has more cells"),
        ("path,label,\noak/a 1.png,oak,red\n", "row 2 has more cells"),
        ('path,label\noak/a 1.png,"oak\noak/deep/B.PNG,oak\n', "row 2.*quote"),
        ('path,label,notes\noak/a 1.png,oak,"torn\noak/deep/B.PNG,oak,\n', "row 2.*quote"),
        ("path,label,Label\noak/a 1.png,a,b\n", "'label' and 'Label' could both"),
        ("path,label\nC:\\me\\a.png,oak\n", "row 2: there is no file C:"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old or locked Excel"),
        (b"PK\x03\x04" + bytes(99), "damaged"),
    ],
)
def test_an_unclear_table_names_the_cause(folder, content, cause):
    with pytest.raises(InputError, match=f"table.csv.*{cause}"):
        read_table(folder, content)


@pytest.fixture(scope="module")
def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.data(), st.booleans())
def test_a_mangled_table_is_read_or_refused_in_one_line(folder, workbook, data, excel):
    content = bytearray(workbook if excel else as_text([HEADER, *ROWS]).encode())
    insertions = st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"\0", b"x" * 5000])
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        content[start : start + data.draw(st.integers(0, 9))] = data.draw(insertions)
    try:
        collection = read_table(folder, bytes(content))
    except InputError as error:
        assert "table.csv" in str(error)
        assert "\n" not in str(error)
    else:
        assert all(path.is_file() for path in collection.paths)
        assert len(collection.labels) == len(collection.paths) > 0
        assert all(collection.labels)


def pictures(folder, *names):
    return [picture(folder / name, noise(4, 4)) for name in names]


@pytest.mark.parametrize("splits", [("train", "val"), ("Training Set", "test_data"), ("train",)])
def test_splits_are_no_classes_but_can_be_joined(tmp_path, splits):
    pictures(tmp_path, *(f"{split}/{name}/1.png" for split in splits for name in ("ash", "oak")))
    with pytest.raises(InputError, match=f"holds splits.*name .*{splits[0]}"):
        read_collection(tmp_path)
    joined = read_collection([tmp_path / split for split in splits])
    assert joined.labels == ["ash", "oak"] * len(splits)


@pytest.mark.parametrize("names", [("control", "test"), ("car", "train"), ("mask", "no_mask")])
def test_classes_with_misleading_names(tmp_path, names):
    pictures(tmp_path, *(f"{name}/1.png" for name in names))
    assert read_collection(tmp_path).labels == list(names)


def test_masks_among_images_are_left_out(tmp_path):
    images = ["ash/images/1.png", "oak/x.png", "oak/y_roi.png"]
    pictures(tmp_path, *images, "oak/x_mask.png", "oak/masks/x.png", "ash/labels/1.png")
    with pytest.warns(UserWarning, match="3 files that are named as masks"):
        assert read_collection(tmp_path).names == images
    pictures(tmp_path, "outlines/x.png")
    assert read_collection(tmp_path, masks=tmp_path / "outlines").names == images
    with pytest.raises(InputError, match="images and their masks"):
        read_collection(tmp_path / "ash")


def test_a_later_source_corrects_an_earlier_one(tmp_path):
    pictures(tmp_path, "ash/1.png", "ash/2.png")
    (tmp_path / "fix.csv").write_text("path,label,group\nash/2.png,oak,north\n")
    collection = read_collection([tmp_path, tmp_path / "fix.csv"])
    assert collection.labels == ["ash", "oak"]
    assert collection.groups[1] == "north" != collection.groups[0]


def test_a_bad_folder_costs_only_itself(tmp_path, monkeypatch):
    good = pictures(tmp_path, "set/ash/1.png", "set/oak/1.png")
    locked, empty = pictures(tmp_path, "set/oak/locked/1.png")[0].parent, tmp_path / "set/yew"
    empty.mkdir()

    def refusing(listing):
        def refuse(path):
            if Path(path) == locked:
                raise PermissionError(13, "Permission denied")
            return listing(path)

        return refuse

    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(Path, "iterdir", refusing(Path.iterdir))
    monkeypatch.setattr(os, "listdir", refusing(os.listdir))
    assert find_images([empty, tmp_path / "set"]) == [empty, *good, locked]
    assert "yew is a folder that holds no images" in str(folder_fault(empty))
    with pytest.warns(UserWarning) as said:
        assert read_collection(tmp_path / "set").paths == good
    assert "locked: Permission denied" in str(said[0].message)
    assert "yew holds no images" in str(said[1].message)


@pytest.mark.parametrize(
    ("labels", "are_classes"),
    [
        ([f"{1.7 * min(n, 37):.1f}" for n in range(40)], False),
        (["NA", *(f"{n},5" for n in range(39))], False),
        ([n * n for n in range(12)], False),
        ([n % 30 / 4 for n in range(89)] + [99.5], False),
        (range(1, 41), True),
        ([40, 60, 80, 120, 180, 240] * 2, True),
        ([0.5, 1.5, 4], True),
    ],
)
def test_numbers_are_classes_only_if_they_recur_or_count_up(folder, labels, are_classes):
    table = as_text([HEADER[:2], *([ROWS[0][0], label] for label in labels)])
    if are_classes:
        assert read_table(folder, table).labels == list(map(str, labels))
    else:
        with pytest.raises(InputError, match="look like measurements"):
            read_table(folder, table)


@given(st.text("βéßµ葉ř", min_size=1, max_size=3))
def test_a_short_table_is_decoded_and_not_guessed(folder, label):
    rows = [HEADER[:2], [ROWS[0][0], label], [ROWS[1][0], "control"]]
    assert read_table(folder, as_text(rows)).labels == [label, "control"]


def test_only_the_cells_that_are_not_utf8_are_read_as_windows_1252(folder):
    table = "path,label,note\noak/a 1.png,{},20 °C\n"
    with pytest.warns(UserWarning, match="not in UTF-8, so it is read as Windows-1252"):
        mixed = table.format("érable").encode().replace("°".encode(), b"\xb0")
        assert read_table(folder, mixed).labels == ["érable"]
        assert read_table(folder, table.format("érable").encode("cp1252")).labels == ["érable"]
        assert_clean(read_table(folder, as_text([HEADER, *ROWS]).encode("cp1252")), folder)


def test_names_without_their_suffix_or_in_another_case(tmp_path):
    paths = pictures(tmp_path, "Oak/a.1.JPG", "Oak/b.png", "Oak/c.png", "Oak/c.tif")
    (tmp_path / "Oak/b.xml").touch()
    assert read_table(tmp_path, "path,label\nOak/a.1,x\noak\\B,y\n").paths == paths[:2]
    with pytest.raises(InputError, match="row 2 could mean .*c.png or .*c.tif"):
        read_table(tmp_path, "path,label\nOak/c,x\n")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_table_of_predictions_is_a_source(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    paths = pictures(Path(), "=a.png", "'@b.png", os.fsdecode(b"new/\xe9t\xe9.png"))
    labels = ["-ve", "+ve", "'t Zand"]
    rows = [
        {"path": path, "label": label, "probability": 0.5, "status": "ok", "reason": ""}
        for path, label in zip(paths, labels, strict=True)
    ]
    write_table([*rows, {"path": "gone.png", "status": "error"}], table := Path(f"new/t{suffix}"))
    with pytest.warns(UserWarning, match="row 5 has no label"):
        collection = read_collection(table)
    assert (collection.paths, collection.labels) == (paths, labels)


def test_a_prediction_that_could_mean_two_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures(tmp_path, "a.png", "out/a.png")
    write_table([{"path": "a.png", "label": "oak", "status": "ok"}], "out/t.csv")
    with pytest.raises(InputError, match="could mean out/a.png or a.png"):
        read_collection("out/t.csv")


def test_a_cohort_keeps_its_columns_and_loses_only_the_row_that_is_wrong(tmp_path):
    image, mask = pictures(tmp_path, "p1/ct/1.png", "p1/gtv.png")
    rows = "Patient ID;Image;Mask;Label;Site\n007;p1/ct;p1\\gtv.png;2;Köln\n008;p2/ct;p1/gtv;;\n"
    (tmp_path / "cohort.csv").write_text(rows, encoding="utf-8")
    first, second = read_cohort(tmp_path / "cohort.csv")
    assert (first.image, first.mask, first.region) == (image.parent, mask, "2")
    assert first.columns == {"id": "007", "Site": "Köln"}
    assert "row 3: there is no file p2/ct" in str(second.image)
    assert (second.mask, second.region) == (mask, None)


def test_a_doubted_answer_is_learned_only_once_it_is_corrected(tmp_path):
    for name in "abcd":
        picture(tmp_path / f"{name}.png", noise(4, 4))
    header, guesses = (
        "path,label,status,predicted\n",
        "b.png,ash,unfamiliar,ash\nc.png,ash,unsure,ash\n",
    )
    (tmp_path / "t.csv").write_text(header + guesses)
    with pytest.raises(InputError, match="no row that is ok or corrected"):
        read_collection(tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text(f"{header}a.png,oak,ok,oak\n{guesses}d.png,elm,unsure,ash\n")
    with pytest.warns(UserWarning, match="left out 2 rows that the model doubted, such as row 3"):
        assert read_collection(tmp_path / "t.csv").labels == ["oak", "elm"]


def test_a_cohort_loses_no_column(tmp_path):
    pictures(tmp_path, "a.png", "m.png")
    (tmp_path / "t.csv").write_text("image,mask,region,label,day,day\na,m,2,benign,3,4\n")
    (row,) = read_cohort(tmp_path / "t.csv")
    assert (row.region, row.columns) == ("2", {"label": "benign", "day": "3", "day_6": "4"})


def test_a_class_with_files_but_no_images_is_named(tmp_path):
    pictures(tmp_path, "ash/1.png", "oak/1.png")
    (tmp_path / "elm").mkdir()
    (tmp_path / "elm/photographs.zip").write_bytes(b"PK")
    with pytest.warns(UserWarning, match="elm holds no images"):
        assert read_collection(tmp_path).labels == ["ash", "oak"]


def test_a_listing_of_names_that_are_not_utf8_finds_its_files(tmp_path):
    paths = pictures(tmp_path, os.fsdecode(b"\xe9t\xe9/caf\xe9.png"))
    with pytest.warns(UserWarning, match="not in UTF-8"):
        assert read_table(tmp_path, b"path,label\n\xe9t\xe9/caf\xe9.png,oak\n").paths == paths


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_key_that_the_first_line_of_json_lacks_is_kept(tmp_path, end):
    pictures(tmp_path, "a.png", "m.png")
    files = '"image": "a.png", "mask": "m.png"'
    lines = ["", f"{{ {files} }}", f'{{ {files}, "label": 2, "site": "Lyon" }}']
    (tmp_path / "cohort.jsonl").write_bytes(end.join(lines).encode())
    rows = [(row.region, row.columns) for row in read_cohort(tmp_path / "cohort.jsonl")]
    assert rows == [(None, {"site": ""}), ("2", {"site": "Lyon"})]
