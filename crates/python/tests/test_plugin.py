"""Plug-ins that `ca3.plugin` makes, run by the commands."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import ca3
import numpy as np
import pytest
from test_jobs import on_ray, tree

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot read its output back")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a program of a module's text, as `[project.scripts]` does."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, module, folder=folder):
        (folder / name).write_text(
            f"#!{sys.executable}\nimport ca3\n{textwrap.dedent(module)}\nraise SystemExit(main())"
        )
        (folder / name).chmod(0o755)
        return folder / name

    return install


@pytest.fixture
def examples(source, install):
    """The two plug-ins of the manual."""
    gauge, times = re.findall(r"```python\n(.*?)```", (source / "docs/plugins.md").read_text(), re.DOTALL)
    install("ca3-from-gauge", gauge)
    install("ca3-to-times", times)
    return gauge


def write_log(path, values, rest=b""):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"GAUG" + (1_700_000_000).to_bytes(4, "little") + np.asarray(values, "<i2").tobytes() + rest)
    return path


def test_the_source_of_the_manual(examples, tmp_path, path):
    log = write_log(tmp_path / "a.gauge", [10, -20, 30], b"\0")
    with pytest.warns(ca3.LossWarning, match="half a sample"):
        ca3.import_recording(log, from_="gauge", from_option={"gain": 0.5}, out=path)
    with ca3.open(path) as recording:
        assert recording.clocks["gauge"]["utc_epoch_ns"] == 1_700_000_000 * 10**9
        assert recording["grip"][:].physical("force").tolist() == [5, -10, 15]
        assert recording["grip"][:]["time_ns"].tolist() == [0, 10**7, 2 * 10**7]
    with pytest.raises(ca3.Error, match=r"take.ca3: ca3-from-gauge failed: it does not start with GAUG$"):
        ca3.import_recording(path, from_="gauge", out=tmp_path / "other.ca3")


def test_the_target_of_the_manual_has_the_offset(examples, demo, tmp_path):
    report = ca3.export(demo, to="times", out=tmp_path / "out", offset={"state": "12ms"})
    assert not report["recordings"][0]["verified"]
    with ca3.open(demo) as recording:
        for name, shift in ("state", 12_000_000), ("action", 0), ("front", 0):
            written = np.loadtxt(tmp_path / f"out/demo/{name}.txt", np.int64)
            assert (written == recording[name][:]["time_ns"] + shift).all()


def test_a_target_has_the_times_of_sync_in_ends_searches_and_copies(install, path, tmp_path):
    pulses = np.cumsum(np.random.default_rng(1).integers(3 * 10**8, 10**9, 40))
    with ca3.Writer(path) as writer:
        writer.add_clock("box")
        writer.add_stream("ttl", [], kind="intervals")
        writer.add_stream("light", [], kind="intervals", clock="box")
        writer.append("ttl", pulses, {}, end=pulses + 10**8)
        writer.append("light", pulses + 7 * 10**9, {}, end=pulses + 7 * 10**9 + 10**8)
    install(
        "ca3-to-arrays",
        """
        import pickle, numpy as np
        def write(recording, folder, options):
            light = pickle.loads(pickle.dumps(recording))["light"]
            some = light.between(int(options["from"]), int(options["to"]))
            np.save(folder / "light.npy", [some["time_ns"], some["end_ns"], some["tick"]])
        main = ca3.plugin.exporter(write)
        """,
    )
    between = {"from": pulses[3] - 10**6, "to": pulses[9] - 10**6}
    ca3.export(path, to="arrays", to_option=between, sync="light=ttl", fps=10, out=tmp_path / "out")
    found = np.load(tmp_path / "out/take/light.npy")
    np.testing.assert_allclose(found - pulses[3:9], np.repeat([[0], [10**8], [7 * 10**9]], 6, 1), atol=1000)


def test_a_target_that_reads_is_verified(install, demo, tmp_path):
    install(
        "ca3-to-copy",
        """
        import shutil
        def write(recording, folder, options):
            shutil.copy(recording.path, folder / options["name"])
        def read(folder, writer, options):
            with ca3.open(folder / options["name"]) as kept:
                writer.copy(kept)
        main = ca3.plugin.exporter(write, read=read)
        """,
    )
    [written] = ca3.export(demo, to="copy", to_option={"name": "kept"}, out=tmp_path / "out")["recordings"]
    [checked] = ca3.verify(tmp_path / "out", from_="copy")["recordings"]
    assert written["verified"] and checked["verified"] and checked["hash"] == ca3.open(demo).hash


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("import no_such_reader", r"failed: No module named 'no_such_reader'; install .*\.whl\[lab\]'$"),
        ("open('/no/such/header')", r"failed: .*No such file.*'/no/such/header'$"),
        ("raise ValueError('a name with \\udcff ' * 9999)", r"failed: a name with \\udcff a name"),
        ("writer.add_stream('s', []); writer.set_reference('late')", "must come before"),
        ("print('noise'); __import__('os').write(1, b'more'); {}['key']", r"(?s)Traceback.*KeyError: 'key'"),
        ("raise SystemExit", "without replying"),
        ("pass", "found no stream"),
    ],
)
def test_what_a_function_raises_is_the_error(install, demo, path, body, words):
    install("ca3-from-lab", f"def read(path, writer, options): {body}\nmain = ca3.plugin.importer(read, needs='lab')")
    with pytest.raises(ca3.Error, match=words):
        ca3.import_recording(demo, from_="lab", out=path)
    assert [it.name for it in path.parent.iterdir()] == ["bin"]


def test_outside_a_run_it_explains_itself_and_warns(examples):
    done = subprocess.run(["ca3-from-gauge", "a.gauge"], capture_output=True, text=True)
    assert done.returncode == 2 and "--from gauge" in done.stderr
    with pytest.warns(ca3.LossWarning, match="a channel"):
        ca3.plugin.lost("a channel")
    with pytest.raises(ca3.UsageError, match="whole number"):
        ca3.plugin.importer(print, version="1.2")


def test_one_in_the_same_environment_needs_no_path(examples, install, tmp_path, path):
    scripts, log = Path(sys.executable).parent, write_log(tmp_path / "a.gauge", [1, 2])
    program = install("ca3-from-own", examples, scripts)
    try:
        code = f"import ca3; ca3.import_recording({str(log)!r}, from_='own', out={str(path)!r})"
        subprocess.run([sys.executable, "-c", code], env={"PATH": ""}, check=True)
        subprocess.run([scripts / "ca3", "diff", log, log, "--from", "own"], env={"PATH": ""}, check=True)
    finally:
        program.unlink()


def test_ray_gives_the_same_bytes(examples, tmp_path):
    for number in range(3):
        write_log(tmp_path / f"logs/{number}.gauge", range(10 + number))
    options = {"from_": "gauge", "to": "times", "offset": {"grip": "1ms"}}
    ca3.export(tmp_path / "logs", out=tmp_path / "alone", **options)
    on_ray(f'ca3.ray.export("logs", out="cluster", shards=2, **{options})', tmp_path, tmp_path)
    assert tree(tmp_path / "cluster") == tree(tmp_path / "alone") and len(list(tmp_path.glob("alone/*/grip.txt"))) == 3
