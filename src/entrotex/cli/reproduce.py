from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import learning
from entrotex.cli.sections import Section
from entrotex.cli.terminal import progress_bar
from entrotex.errors import InputError


class Paper(StrEnum):
    A = "tsallis-cnn"
    B = "gaussian-glcm"


def command(
    paper: Annotated[Paper, typer.Argument(metavar="PAPER", help="tsallis-cnn or gaussian-glcm.")],
    data: Annotated[
        list[Path] | None,
        Section.INPUTS.option(
            exists=True,
            file_okay=False,
            metavar="FOLDER",
            help="A data set as it was downloaded, or a folder of them. Repeats. "
            "[default: the current folder]",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            "--output",
            "-o",
            file_okay=False,
            metavar="FOLDER",
            help="For the figures and results.md. [default: the paper's name]",
        ),
    ] = None,
    repeats: Annotated[int, Section.SPLITS.option(min=2, metavar="N", help="Random splits.")] = 10,
    only: Annotated[
        list[str] | None,
        Section.INPUTS.option(
            metavar="NAME",
            help="tsallis-cnn: run KTH-TIPS-2b, FMD, UIUC, UMD or 1200Tex. Repeats. "
            "[default: all that are found]",
        ),
    ] = None,
    backbone: Annotated[
        str, Section.MODEL.option(metavar="NAME", help="tsallis-cnn: the timm network.")
    ] = "vgg19.tv_in1k",
    download: Annotated[
        bool,
        Section.INPUTS.option(
            "--download",
            help="tsallis-cnn: fetch a missing KTH-TIPS-2b, FMD or UMD into the first --data.",
        ),
    ] = False,
    weights: learning.Weights = None,
) -> None:
    """Rerun a paper's experiments, and compare the numbers."""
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
