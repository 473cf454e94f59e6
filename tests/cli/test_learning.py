import csv
import json
from pathlib import Path

import pytest
from browser import open_page  # noqa: F401
from PIL import Image
from textures import DINO, folder_of_tiles, need_weights, tiles

import entrotex as et

TRAIN = "train known -o a.model --recipe entropy"


@pytest.fixture(autouse=True)
def folders(tmp_path):
    folder_of_tiles(tmp_path / "known", 6)
    folder_of_tiles(tmp_path / "new", 1, start=9)


def test_train_then_predict(cli):
    assert "Estimated accuracy" in cli(TRAIN).out
    Path("new/brick/cut.png").write_bytes(Path("new/brick/row0_0.png").read_bytes()[:300])
    printed = cli("predict a.model new", status=1)
    header, bad, *good = csv.reader(printed.out.splitlines())
    assert header == ["path", "label", "probability", "status", "reason", "novelty", "predicted"]
    assert bad[:4] == [str(Path("new/brick/cut.png")), "", "", "error"]
    assert "cut.png" in printed.err
    assert [row[1] for row in good] == ["brick", "grass", "gravel"]
    python = et.TextureClassifier.load("a.model").assess([row[0] for row in good])
    assert [(float(p), s) for _, _, p, s, *_ in good] == [
        (round(a.probability, 4), a.status) for a in python
    ]


def test_two_images_train_without_an_estimate(cli):
    assert "cannot be estimated" in cli("train new -o a.model --recipe entropy").out


def test_a_table_with_groups(cli):
    rows = [f"{path};{path.parent.name};{path.name[:4]}" for path in Path("known").rglob("*.png")]
    Path("labels.csv").write_text("\n".join(["Path;Label;Group", *rows]))
    scores = json.loads(
        cli("evaluate labels.csv --recipe entropy --protocol leave-group-out --json").out
    )
    assert len(scores["accuracies"]) == 3
    assert scores["accuracy"] > 0.9


def test_the_summary_lists_recall_per_class(cli):
    lines = cli("evaluate known --recipe entropy --shots 2 --repeats 2").out.splitlines()
    assert lines[0] == "18 images, 3 classes, 2 splits"
    assert [line.split()[1] for line in lines[-3:]] == ["brick", "grass", "gravel"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nowhere -o a.model", "nowhere: no such folder"),
        ("train one -o a.model", "one has one class, 'brick'"),
        ("train known -o no/a.model", "there is no folder no"),
        ("train known -o known/brick/row0_0.png --recipe entropy", "would replace an image"),
        ("train broken -o a.model --recipe entropy", "empty.png is empty"),
        ("train known -o a.model --weights new", "new has no vit_small"),
        ("predict known/brick/row0_0.png new", "row0_0.png is damaged, or is not an entrotex"),
        ("predict gone.model new", "gone.model"),
        ("evaluate known --protocol thirds", "no protocol 'thirds'"),
        ("evaluate known --protocol kfold --shots 2", "takes no number of shots"),
        ("evaluate known --recipe entropy --shots 6", "has 6 images"),
        ("evaluate known --recipe entropy --protocol train-one-group", "needs groups"),
        ("evaluate new --recipe entropy", "too few different images"),
        ("evaluate known --report known/brick/row0_0.png", "ends in .html"),
        ("evaluate known --recipe entropy --mask new", "has its name"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, tmp_path, line, message):
    folder_of_tiles(tmp_path / "one", 2, names=["brick"])
    (folder_of_tiles(tmp_path / "broken", 2) / "grass/empty.png").touch()
    (error,) = cli(line, status=1).err.splitlines()
    assert message in error
    assert not Path("a.model").exists()


def test_the_pages_show_names_as_text(cli, open_page):  # noqa: F811
    name = "<b onclick=x>$a_$&amp;"
    Path("known/brick").rename(Path("known", name))
    Image.fromarray(tiles(1, start=40)[0][1]).save(Path("known", name, "<i>odd.png"))
    cli("evaluate known --recipe entropy --protocol kfold --report report.html")
    page = open_page(Path("report.html").absolute())
    headings = ["Confusion matrix", "Scores per class", "Learning curve", "Reliability", "Mistakes"]
    assert page.locator("h2").all_inner_texts() == headings
    assert name in page.locator("td").all_inner_texts()
    assert page.locator(".mistake", has_text="<i>odd.png").locator("img").count() == 2

    cli(TRAIN)
    cli("predict a.model new --explain why.html")
    page = open_page(Path("why.html").absolute())
    assert page.locator("figure b").all_inner_texts() == [name, "grass", "gravel"]
    assert page.locator("img").count() == 6

    cli("predict a.model new --report answers.html --min-probability 1 --max-novelty 99")
    page = open_page(Path("answers.html").absolute())
    assert sorted(page.locator("figure b").all_inner_texts()) == [name, "grass", "gravel"]
    assert page.locator("figcaption", has_text=f"closest are {name}").count() == 1


def test_demo(cli):
    need_weights(DINO)
    said = cli("demo").out
    assert "Named 9 of 9" in said and "Found 2 defects" in said
    assert Image.open("entrotex-demo.png").width > 500
