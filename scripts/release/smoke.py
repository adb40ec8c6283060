"""Installs what is in dist/ as a user would, and turns a bag into a dataset and back with each.

The PATH has ffmpeg and nothing else: no Rust, compiler or CMake.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

DIST = Path(__file__).resolve().parents[2] / "dist"
UV = Path(sysconfig.get_path("scripts"), "uv")
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
# The program is far larger than this, and everything else is far smaller.
LARGE = 5_000_000


def run(*command: str | Path, **environment: str) -> str:
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def require(is_true: bool, problem: str) -> None:
    if not is_true:
        sys.exit(problem)


def the_wheel() -> Path:
    [wheel] = DIST.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        require(sum(it.file_size > LARGE for it in archive.infolist()) == 1, "the wheel must hold the program once")
    return wheel


def with_uv(folder: Path) -> Path:
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(UV, "tool", "install", "--no-cache", "--python", sys.executable, the_wheel(), **places)
    return folder / "bin"


def with_pip(folder: Path) -> Path:
    run(sys.executable, "-m", "venv", folder)
    run(folder / PROGRAMS / "pip", "install", "--no-cache-dir", "--disable-pip-version-check", the_wheel())
    return folder / PROGRAMS


def from_archive(folder: Path) -> Path:
    [packed] = DIST.glob("ca3-*-*.tar.gz")
    with tarfile.open(packed) as archive:
        require(sum(it.size > LARGE for it in archive) == 1, "the archive must hold the program once")
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


def main_job(programs: Path, folder: Path) -> None:
    ca3, export, import_ = (programs / name for name in ["ca3", "ca3-export", "ca3-import"])
    demo, bags, recipe = folder / "demo.ca3", folder / "bags", folder / "recipe.toml"
    run(ca3, "demo", "-o", demo)
    run(export, demo, "--to", "mcap", "-o", bags)
    [written] = bags.rglob("*.mcap")
    bag = shutil.copy(written, folder)
    recipe.write_text(run(ca3, "init", bag, "--to", "lerobot"), "utf-8")
    run(export, bag, "--config", recipe, "--task", "wave", "-o", folder / "lerobot")
    require(json.loads((folder / "lerobot/meta/info.json").read_bytes())["total_frames"] > 0, "the dataset is empty")
    # HDF5 is a C library, and is read through a helper process.
    run(export, bag, "--to", "hdf5", "-o", folder / "hdf5")
    for target in ["lerobot", "hdf5"]:
        run(import_, folder / target, "-o", folder / f"{target}.ca3")
        run(ca3, "diff", bag, folder / f"{target}.ca3")


def path_with_only_ffmpeg(folder: Path) -> Path:
    ffmpeg = Path(shutil.which("ffmpeg") or sys.exit("ffmpeg is not on the PATH"))
    if os.name == "nt":
        return ffmpeg.parent
    (folder / "ffmpeg").symlink_to(ffmpeg)
    return folder


def main() -> None:
    ways: dict[str, Callable[[Path], Path]] = {"uv tool": with_uv, "pip": with_pip, "archive": from_archive}
    with tempfile.TemporaryDirectory() as work:
        os.environ["PATH"] = str(path_with_only_ffmpeg(Path(work)))
        for name, install in ways.items():
            folder, start = Path(tempfile.mkdtemp(dir=work)), time.perf_counter()
            programs = install(folder / "installed")
            installed = time.perf_counter()
            main_job(programs, folder)
            print(
                f"{name}: installed in {installed - start:.1f} s; the job took {time.perf_counter() - installed:.1f} s"
            )


if __name__ == "__main__":
    main()
