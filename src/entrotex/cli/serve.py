import math
import os
import warnings
from pathlib import Path
from typing import Any

import click

from entrotex.cli import learning
from entrotex.cli.command import Command
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say
from entrotex.errors import InputError

LEAST_TOKEN_LENGTH = 16


@click.command("serve", cls=Command)
@click.argument("model", type=Path)
@Section.SERVER.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="0 takes a free one."
)
@Section.SERVER.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Where to listen. Any but a loopback address needs a token.",
)
@Section.SERVER.option(
    "--token",
    envvar="ENTROTEX_TOKEN",
    metavar="SECRET",
    help="What requests must send. Other users cannot see it if you set ENTROTEX_TOKEN instead.",
)
@learning.runners_up
@learning.min_size
@learning.answering
def command(
    model: Path,
    port: int,
    host: str,
    token: str | None,
    weights: Path | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Answer images that other programs post over HTTP.

    POST an image file's bytes to /predict, and get predict's row as JSON. The address itself
    shows a page on which to drop an image.

    \b
      entrotex serve parts.model --port 8000
      curl --data-binary @part.png http://127.0.0.1:8000/predict
    """
    from entrotex.learn.inputs.samples import Sample, source_if_path
    from entrotex.learn.tasks import read_known_model
    from entrotex.networks.pytorch.devices import expect_images
    from entrotex.server.app import Server, is_loopback
    from entrotex.server.connections import listen
    from entrotex.server.uploads import warm_up

    if not token and not is_loopback(host):
        raise InputError(f"other machines can reach {host}, so it needs a `token`")
    if token and not (len(token) >= LEAST_TOKEN_LENGTH and token.isascii()):
        raise InputError(f"`token` must have {LEAST_TOKEN_LENGTH} ASCII characters or more")
    saved, finder = read_known_model(model), learning.finder_of(options)
    mask = source_if_path(finder.masks)
    if mask and not mask.name.is_file():
        raise InputError(f"`masks` is {finder.masks}; a server takes one file for all images")
    template = Sample("", None, mask, None, finder.region, finder.reading)

    # Frames do not recur, so nothing is kept of them: no features, and no record of warnings.
    os.environ["ENTROTEX_CACHE"] = "off"
    warnings.simplefilter("always")
    expect_images(math.inf)
    with learning.machine(weights, scheduler) as machine:
        predictor = learning.predictor_of(saved, options | {"network": machine["network"]})
        server = Server(predictor, saved.task, template, token)
        with listen(host, port) as listener:
            warm_up(predictor)
            address = f"[{host.strip('[]')}]" if ":" in host else host
            say(f"Serving {model} at http://{address}:{listener.getsockname()[1]}")
            server.run(listener)
