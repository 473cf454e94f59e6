"""What all commands do alike: group their options in the help, and lose none that is given."""

from collections import Counter, defaultdict
from typing import Any

from typer.core import TyperCommand

from entrotex.errors import InputError


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Click would silently keep only the last.
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, count in given.items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} is given {count} times, and takes one value")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer has headings only when it draws with Rich, which would double the wait."""
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.title()}s"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
