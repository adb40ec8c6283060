"""What a recipe's steps for numbers add to an export."""

from pathlib import Path

import inputs
import pyarrow.parquet as pq
from harness import Contender, cached, compare, digest
from to_lerobot import SECONDS, export

STEPS = """
[feature."observation.state"]
from = { select = "state", scale = 2, add = 1, clip = [-9, 9] }

[feature.action]
from = [
  { select = "ACTION[0:13]", shift = 1, minus = "state[0:13]" },
  { select = "ACTION[13]", threshold = 0.5 },
]
"""
CAMERA = '[feature."observation.images.front"]\nfrom = "front"\n'
COMPARED_ROWS = 500


def first_times(out: Path) -> str:
    """The steps change the values, so the sides are compared by the times of their rows."""
    return digest([pq.read_table(min(out.glob("data/*/*.parquet")))["ca3.row_time_ns"].to_numpy()[:COMPARED_ROWS]])


def beside_flags(title: str, source: Path, action: str, more: str, runs: int) -> None:
    recipe = cached(f"steps-{action}.toml", lambda path: path.write_text(STEPS.replace("ACTION", action) + more))
    plain = Contender(
        "ca3-export --state --action", export(source, "--state", "state", "--action", action), first_times
    )
    shaped = Contender("ca3-export with steps for numbers", export(source, "--config", str(recipe)), first_times)
    compare(title, plain, [shaped], runs)


def number_steps(runs: int) -> None:
    beside_flags("A recipe on 100 episodes of 1000 rows, no camera", inputs.episodes(100), "action", "", runs)
    beside_flags("A recipe on 5 min of copied H.264 and 100 Hz joints", inputs.arm(SECONDS), "state", CAMERA, runs)
