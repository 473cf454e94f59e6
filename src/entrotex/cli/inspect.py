from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import options
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say


def command(
    image: Annotated[
        Path, typer.Argument(metavar="IMAGE", help="An image. Of a volume, one slice is used.")
    ],
    output: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            "--output",
            "-o",
            metavar="FILE.html",
            help="The page. [default: the image's name, as .html]",
        ),
    ] = None,
    as_json: Annotated[
        bool,
        Section.OUTPUTS.option("--json", help="Print the numbers, and write no page without -o."),
    ] = False,
    mask: Annotated[
        Path | None,
        Section.PIXELS.option(
            metavar="FILE", help="Look only inside this image, structure set or polygon."
        ),
    ] = None,
    region: options.Region = None,
    pages: options.Pages = None,
    band: Annotated[
        int | None, Section.PIXELS.option(metavar="N", help="A band, counted from 1.")
    ] = None,
) -> None:
    """Find one image's period, and show its texture on a page.

    The page has the lattice, entropy maps, polar maps and the numbers.
    """
    import json

    from entrotex.io.names import short_name
    from entrotex.io.sources import one_source
    from entrotex.workflows.cases import Case
    from entrotex.workflows.inspection import inspect

    if output is None and not as_json:
        output = Path(f"{short_name(image.absolute())}.html")
    case = Case(
        one_source(image, pages), one_source(mask, masks=True) if mask else None, region=region
    )
    inspection = inspect(case, band, output)
    if as_json:
        print(json.dumps(inspection.numbers, indent=2, allow_nan=False))
    else:
        say(f"{inspection.summary} See {output}")
