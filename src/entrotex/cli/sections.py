"""The headings under which `--help` lists the options."""

from enum import StrEnum
from typing import Any

import typer


class Section(StrEnum):
    """In the order in which they are shown."""

    INPUTS = "Inputs"
    OUTPUTS = "Outputs"
    MODEL = "The model"
    CLASSIFIER = "Naming whole images"
    SEGMENTER = "Naming every pixel"
    DETECTOR = "Finding defects"
    SPLITS = "Splits"
    WINDOW = "The window"
    FEATURES = "Features"
    PIXELS = "Which pixels"
    LEVELS = "Grey levels"
    PREPARATION = "Preparation, as in IBSI"
    MACHINE = "Machine"

    def option(self, *names: str, **settings: Any) -> Any:
        return typer.Option(*names, rich_help_panel=self, **settings)
