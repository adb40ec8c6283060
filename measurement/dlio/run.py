"""CA3, HDF5 and flat files under DLIO. docs/training-reads.md has the method."""

import argparse
import math
import os
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import data
from launch import READERS, Case, train
from scipy.stats import ttest_ind

MIB = 1 << 20
SIGNIFICANCE = 0.05
TARGET_UTILISATION = 90


def cases(folder: Path, memory_multiple: float) -> dict[str, Case]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    large_files = 8 * math.ceil(memory_multiple * memory / (8 * 144 * MIB))
    return {
        "one": Case(folder, files=128, samples_per_file=1, sample_bytes=8 * MIB, batch=8, epochs=21),
        "many": Case(folder, files=32, samples_per_file=64, sample_bytes=MIB // 4, batch=32, epochs=13),
        "large": Case(folder, files=large_files, samples_per_file=1, sample_bytes=144 * MIB, batch=4, epochs=2),
    }


def compare(case: Case, names: list[str], runs: int, from_disk: bool) -> None:
    rates: dict[str, list[float]] = {name: [] for name in names}
    for run in range(runs):
        # Each reader goes first equally often, and every other cycle runs backward.
        turn = names[run % len(names) :] + names[: run % len(names)]
        for name in turn[:: -1 if run // len(names) % 2 else 1]:
            if from_disk:
                data.evict(case.paths(name))
            rates[name].append(train(case, name)[0])
        print(f"run {run + 1}:", ", ".join(f"{name} {rates[name][-1]:.1f}" for name in names), flush=True)

    print("\n| reader | median samples/s | mean ± s.d. | median against flat |\n|---|---|---|---|")
    for name, each in rates.items():
        median, share = statistics.median(each), statistics.median(each) / statistics.median(rates["flat"])
        print(f"| {name} | {median:.1f} | {statistics.mean(each):.1f} ± {statistics.stdev(each):.1f} | {share:.1%} |")
    print("\n| comparison | Welch's t | p, two-sided | verdict |\n|---|---|---|---|")
    ours = [name for name in names if name.startswith("ca3")]
    for name in ours:
        for other in (other for other in names if other not in ours):
            t, p = ttest_ind(rates[name], rates[other], equal_var=False)
            verdict = ("faster" if t > 0 else "slower") if p < SIGNIFICANCE else "not established"
            print(f"| {name} against {other} | {t:.1f} | {p:.2g} | {verdict} |")


def sweep(case: Case, names: list[str]) -> None:
    """Bisects for the shortest step of a simulated accelerator that each reader keeps busy enough."""
    print(f"\n| reader | shortest step at {TARGET_UTILISATION} % | its samples/s when busy |\n|---|---|---|")
    for name in names:

        def is_fed(seconds: float, name: str = name) -> bool:
            return train(replace(case, compute_seconds=seconds, epochs=4), name)[1] >= TARGET_UTILISATION

        fed = case.batch / train(replace(case, epochs=4), name)[0]
        starved = fed / 4
        while not is_fed(fed):
            starved, fed = fed, 2 * fed
        while fed > 1.03 * starved:
            middle = math.sqrt(fed * starved)
            starved, fed = (starved, middle) if is_fed(middle) else (middle, fed)
        print(f"| {name} | {1000 * fed:.1f} ms | {case.batch / fed:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["compare", "sweep", "check"], help="check only compares the hashes")
    parser.add_argument("--case", nargs="+", choices=["one", "many", "large"], default=["one", "many"])
    parser.add_argument("--readers", nargs="+", choices=READERS, default=READERS, help="those to time beside flat")
    parser.add_argument("--folder", type=Path, help="the disk to test; the files are removed afterwards")
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument("--memory-multiple", type=float, default=1.25, help="the size of each format in `large`")
    overrides = ["files", "sample_bytes", "epochs", "read_threads", "stand_in_bytes"]
    for name in overrides:
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, help="instead of the case's own")
    arguments = parser.parse_args()
    changes = {name: value for name in overrides if (value := getattr(arguments, name)) is not None}
    if arguments.runs < 2 or changes.get("epochs", 2) < 2:
        parser.error("a test needs two runs, and a run two epochs")
    readers = [name for name in READERS if name == "flat" or name in arguments.readers]

    for name in arguments.case:
        with tempfile.TemporaryDirectory(prefix="ca3-dlio-", dir=arguments.folder) as folder:
            case = replace(cases(Path(folder).resolve(), arguments.memory_multiple)[name], **changes)
            print(f"\n## {name}\n{case}", flush=True)
            data.generate(case)
            data.check_hashes(case)
            if name != "large":
                data.cache(case)
            if arguments.action == "compare":
                compare(case, readers, arguments.runs, from_disk=name == "large")
            elif arguments.action == "sweep":
                sweep(case, readers)


if __name__ == "__main__":
    main()
