"""The licence texts of the crates and C libraries that are compiled into the program."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

LICENSE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice)", re.IGNORECASE)


def compiled_in(source: Path) -> set[tuple[str, str]]:
    """Names and versions, for this system."""
    command = ["cargo", "tree", "--locked", "-p", "ca3-python", "--edges", "normal,no-proc-macro", "--prefix", "none"]
    lines = subprocess.check_output(command, cwd=source, text=True).splitlines()
    return {(name, version.removeprefix("v")) for name, version, *_ in map(str.split, lines)}


def third_party_licenses(source: Path) -> str:
    """Each text once, under the crates that bring it."""
    metadata = subprocess.check_output(["cargo", "metadata", "--locked", "--format-version", "1"], cwd=source)
    wanted, users = compiled_in(source), defaultdict(list)
    for crate in json.loads(metadata)["packages"]:
        # The HDF5 library's source comes in through a build script.
        if not crate["source"] or (crate["name"], crate["version"]) not in wanted and crate["name"] != "hdf5-metno-src":
            continue
        files = Path(crate["manifest_path"]).parent.rglob("*")
        texts = {it.read_text("utf-8", "replace") for it in files if LICENSE_FILE.match(it.name) and it.is_file()}
        for text in sorted(texts) or ["These crates name their licence, and bring no text of it."]:
            users[text.strip()].append(f"{crate['name']} {crate['version']} ({crate['license']})")
    return "".join("\n".join(["=" * 100, *crates, "", text, "", ""]) for text, crates in users.items())
