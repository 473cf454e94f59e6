"""Whatever is done to a file, a command gives its result or says in a line why it has none."""

import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from mutations import pick, specimens

from entrotex.cli import app
from entrotex.cli.process import status_of

ROUNDS = int(os.environ.get("ENTROTEX_FUZZ_ROUNDS", 15))
MOST_BYTES = 300e6
COHORTS = ("CSV", "Excel", "Parquet")  # Each of their two rows may fail by itself.


@pytest.mark.parametrize("kind", specimens())
@pytest.mark.filterwarnings("ignore", "error::RuntimeWarning:entrotex")
def test_a_damaged_file_gives_a_result_or_one_line(cli, capsys, kind):
    name, make, command, damages = specimens()[kind]
    make(name)
    cli(command)
    sound, statuses = Path(name).read_bytes(), set()
    for seed in range(ROUNDS):
        rng = np.random.default_rng(seed)
        Path(name).write_bytes(pick(rng, damages)(sound, rng))
        shutil.rmtree("out", ignore_errors=True)
        tracemalloc.start()
        try:
            statuses.add(status := status_of(app, command.split()))
            assert tracemalloc.get_traced_memory()[1] < MOST_BYTES, seed
        finally:
            tracemalloc.stop()
        lines = capsys.readouterr().err.splitlines()
        assert status <= len(lines) <= status * (2 if kind in COHORTS else 1), (seed, lines)
        assert not any("memory" in line for line in lines), (seed, lines)
    assert 1 in statuses or kind in ("world file", "earlier table")
