from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import learning
from entrotex.cli.terminal import progress_bar
from entrotex.errors import InputError


class Paper(StrEnum):
    A = "tsallis-cnn"
    B = "gaussian-glcm"


def command(
    paper: Annotated[Paper, typer.Argument(help="The paper, by its recipe's name.")],
    data: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True,
            file_okay=False,
            metavar="FOLDER",
            help="A data set as it was downloaded, or a folder of them. May be repeated. "
            "[default: the current folder]",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            file_okay=False,
            metavar="FOLDER",
            help="For the figures and results.md. [default: the paper's name]",
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(min=2, metavar="N", help="Random splits.")] = 10,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="tsallis-cnn: run KTH-TIPS-2b, FMD, UIUC, UMD or 1200Tex. May be repeated. "
            "[default: all that are found]",
        ),
    ] = None,
    backbone: Annotated[
        str, typer.Option(metavar="NAME", help="tsallis-cnn: the timm network.")
    ] = "vgg19.tv_in1k",
    download: Annotated[
        bool,
        typer.Option(
            "--download",
            help="tsallis-cnn: fetch a missing KTH-TIPS-2b, FMD or UMD into the first --data.",
        ),
    ] = False,
    weights: learning.Weights = None,
) -> None:
    """Run a paper's own experiments, and print its numbers beside ours."""
    from entrotex.networks.settings import NetworkSettings
    from entrotex.papers import datasets, gaussian_glcm, textures15, tsallis_cnn
    from entrotex.papers.results import saved

    folders, output = data or [Path()], output or Path(paper.value)
    with progress_bar() as monitor:
        if paper is Paper.A:
            collections = datasets.gather(folders, only or [], download)
            network = NetworkSettings(weights)
            results = tsallis_cnn.reproduce(collections, backbone, repeats, network, monitor)
        elif only or download:
            raise InputError("--only and --download are for tsallis-cnn")
        else:
            results = gaussian_glcm.reproduce(textures15.read_textures(folders), repeats)
        for table in saved(results, output):
            print(f"{table}\n", flush=True)
    print(f"The figures and these tables are in {output}")
