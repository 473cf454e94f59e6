from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import options
from entrotex.cli.terminal import plain


def command(
    image: Annotated[Path, typer.Argument(help="An image. Of a volume, one slice is used.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The page. [default: the image's name, as .html]"),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the numbers, and write no page without -o.")
    ] = False,
    mask: options.Mask = None,
    region: options.Region = None,
    pages: options.Pages = None,
    band: Annotated[
        int | None, options.pixel_option(metavar="N", help="A band, counted from 1.")
    ] = None,
) -> None:
    """Show one image's period, lattice, entropy maps and polar maps on an HTML page."""
    import json

    from entrotex.io.sources import one_source
    from entrotex.workflows.cases import Case
    from entrotex.workflows.inspection import inspect

    if output is None and not as_json:
        output = Path(f"{image.absolute().stem}.html")
    case = Case(
        one_source(image, pages), one_source(mask, masks=True) if mask else None, region=region
    )
    inspection = inspect(case, band, output)
    if as_json:
        print(json.dumps(inspection.numbers, indent=2, allow_nan=False))
    else:
        print(f"{inspection.summary} See {plain(output)}")
