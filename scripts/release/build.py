"""Builds into dist/ a source distribution, and from that a wheel and an archive of the commands for this system."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from licenses import third_party_licenses

ROOT = Path(__file__).resolve().parents[2]
DIST, WORK = ROOT / "dist", ROOT / "target" / "dist"
OWN_LICENSES = ["LICENSE-APACHE", "LICENSE-MIT", "NOTICE"]
THIRD_PARTY = "LICENSE-THIRD-PARTY"
EXE = ".exe" if os.name == "nt" else ""


def run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True)


def choose_tools() -> None:
    tools = sysconfig.get_path("scripts")
    os.environ.update(PATH=tools + os.pathsep + os.environ["PATH"], CMAKE=os.path.join(tools, "cmake"))
    os.environ["CARGO_TARGET_DIR"] = str(WORK)
    if sys.platform == "linux":
        linker = f"CARGO_TARGET_{platform.machine().upper()}_UNKNOWN_LINUX_GNU_LINKER"
        os.environ["CC"] = os.environ[linker] = str(Path(__file__).with_name("zig-cc"))


def source_distribution() -> Path:
    """Gives the folder where it lies unpacked."""
    parent = WORK / "source"
    shutil.rmtree(parent, ignore_errors=True)
    run(ROOT, "maturin", "sdist", "--manifest-path", "crates/python/Cargo.toml", "--out", parent)
    [packed] = parent.iterdir()
    with tarfile.open(packed) as archive:
        archive.extractall(parent, filter="data")
    source = parent / packed.name.removesuffix(".tar.gz")
    # Drops from the lock file the crates that were left out. No version changes.
    run(source, "cargo", "update", "--workspace")
    for name in OWN_LICENSES:
        shutil.copy(ROOT / name, source)
    # Its files have a fixed time, by which cargo would take an earlier build for this one.
    for path in source.rglob("*"):
        os.utime(path)
    with tarfile.open(DIST / packed.name, "w:gz") as archive:
        archive.add(source, source.name, filter=without_owner)
    return source


def wheel(source: Path) -> None:
    oldest = ["--compatibility", "manylinux2014"] if sys.platform == "linux" else []
    run(source, "maturin", "build", "--release", "--out", DIST, *oldest)


def commands(source: Path) -> None:
    # With the Python crate selected too, every crate has the features that the wheel's had, and is not built again.
    run(source, "cargo", "build", "--locked", "--release", "-p", "ca3-python", "-p", "ca3-cli", "--bin", "ca3")
    name = f"{source.name}-{platform.system()}-{platform.machine()}".lower()
    with tarfile.open(DIST / f"{name}.tar.gz", "w:gz") as archive:
        program = f"{name}/ca3{EXE}"
        archive.add(WORK / "release" / f"ca3{EXE}", program, filter=without_owner)
        for command in ["ca3-export", "ca3-import"]:
            link = archive.getmember(program).replace(name=f"{name}/{command}{EXE}", linkname=program, deep=False)
            link.type, link.size = tarfile.LNKTYPE, 0
            archive.addfile(link)
        for text in [*OWN_LICENSES, THIRD_PARTY]:
            archive.add(source / text, f"{name}/{text}", filter=without_owner)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    choose_tools()
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    source = source_distribution()
    (source / THIRD_PARTY).write_text(third_party_licenses(source), "utf-8")
    wheel(source)
    commands(source)
    for path in sorted(DIST.iterdir()):
        print(f"{path.stat().st_size / 1e6:6.1f} MB  {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
