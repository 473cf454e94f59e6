"""What all commands do alike: group their options in the help, and lose none that is given."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from entrotex.cli import terminal
from entrotex.cli.sections import Section
from entrotex.errors import InputError


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        terminal.offer(name for option in self.params for name in option.opts)
        # Click would silently keep only the last.
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, count in given.items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} is given {count} times, and takes one value")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_synopsis(each) for each in self.params if each.required), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer has headings only when it draws with Rich, which would double the wait."""
        for section in Section:
            members = [each for each in self.params if _section(each) == section]
            if members:
                with formatter.section(section):
                    formatter.write_dl([_entry(each) for each in members])


def _section(parameter: Any) -> Section:
    is_argument = parameter.param_type_name == "argument"
    return Section.INPUTS if is_argument else parameter.rich_help_panel


def _synopsis(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    return f"{min(parameter.opts, key=len)} {parameter.metavar}"


def _entry(parameter: Any) -> tuple[str, str]:
    names = sorted(parameter.opts, key=len) if parameter.param_type_name == "option" else []
    default = f" [default: {parameter.default}]" if parameter.default else ""
    return f"{', '.join(names)} {parameter.metavar or ''}".strip(), parameter.help + default
