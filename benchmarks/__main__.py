"""Time entrotex beside its rivals, and print a Markdown table."""

import argparse
import os
import sys
import tempfile
import time
import warnings

COLUMNS = ("Case", "Small, large", "Time", "Growth", "Memory", "Against", "Speed-up", "Timed in")


def main():
    # The first hides the CPU's best instructions from NumPy; the second recompiles every import.
    for name in ("OPENBLAS_CORETYPE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    os.environ["ENTROTEX_CACHE"] = "off"
    warnings.filterwarnings("ignore", "Bad rank filter performance")
    from benchmarks.cases import CASES

    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a case, or its start up to a /")
    names = parser.parse_args().names
    if unknown := [name for name in names if not any(case.is_named(name) for case in CASES)]:
        parser.error(f"no case is {unknown[0]}; choose from {' '.join(c.name for c in CASES)}")
    usual = [case for case in CASES if not case.slow]
    chosen = [case for case in CASES if any(map(case.is_named, names))] if names else usual

    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    for case in chosen:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            print_row([*row(case, folder), f"{time.perf_counter() - start:.0f} s"])
    if not names:
        slow = " ".join(case.name for case in CASES if case.slow)
        print(f"These run only by name: {slow}", file=sys.stderr)


def row(case, folder):
    if not case.rival.is_installed:
        return f"`{case.name}`", *[""] * 4, f"Skipped: {case.rival.name} is not installed", ""
    results = case.measure(folder)
    small, large = results[0], results[-1]
    return (
        f"`{case.name}`",
        f"{', '.join(map(count, case.sizes))} {case.input.unit}",
        ", ".join(duration(each.seconds) for each in results),
        f"{large.seconds / small.seconds:.1f}" if results[1:] else "",
        f"{figure(large.memory / 1e6)} MB",
        case.rival.name,
        ", ".join(figure(each.speed_up) for each in results if each.speed_up),
    )


def figure(number):
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


def count(number):
    return f"{number / 1e6:.3g}M" if number >= 1e5 else f"{number:,}"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
