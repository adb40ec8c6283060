import pickle
import re
from pathlib import Path

import ca3
import numpy as np
import pytest
from ca3 import BlockDataset, Field
from torch.utils.data import DataLoader

LENGTHS = [300, 0, 41, 7, 523]
EVERY = [1000 * file + index for file, length in enumerate(LENGTHS) for index in range(length)]

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork:DeprecationWarning")


def write(path, file, length, validity="field", unit="V", **options):
    """Each value is 1000 × its file + its index; `y` is absent in every fifth sample where it can be."""
    values = 1000 * file + np.arange(length)
    y = np.ma.array(np.stack([values, -values], 1), mask=np.outer((values % 5 == 0) & bool(validity), [1, 1]))
    with ca3.Writer(path, **options) as writer:
        writer.add_stream("a", [Field("x", "int16"), Field("y", "float64", 2, unit=unit, validity=validity)])
        writer.add_stream("b", [Field("label", "text")])
        writer.add_stream("short", [])
        writer.append("a", values, {"x": values, "y": y})
        writer.append("b", values, {"label": [str(value) for value in values]})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for file, length in enumerate(LENGTHS):
        validity = [None, None, "field", None, "element"][file]
        write(folder / f"{file}.ca3", file, length, validity, chunk_samples=50, compress=file == 2)
    return folder


def drawn(batches):
    return [int(value) for batch in batches for value in batch["a.x"]]


@pytest.mark.parametrize("checksums", [False, True])
def test_every_sample_comes_once_with_its_own_values(folder, checksums):
    dataset = BlockDataset(folder, ["a", "b"], batch_size=32, fetch_blocks=8, checksums=checksums)
    batches = list(dataset)
    assert len(batches) == len(dataset) and sorted(drawn(batches)) == EVERY
    for batch in batches:
        x = batch["a.x"]
        absent = (x % 5 == 0) & np.isin(batch["file"], [2, 4])
        assert np.array_equal(x, 1000 * batch["file"] + batch["index"])
        assert np.array_equal(batch["a.y"][:, 1], np.where(absent, np.nan, -x), equal_nan=True)
        assert np.array_equal(batch["a.y.validity"], np.outer(absent, [1, 1]))
        assert batch["b.label"].tolist() == [str(value) for value in x]


def test_the_order_is_seeded(folder):
    dataset = BlockDataset(folder, "a", batch_size=32)
    first = drawn(dataset)
    assert first == drawn(dataset) == drawn(pickle.loads(pickle.dumps(dataset))) != EVERY
    assert first != drawn(BlockDataset(folder, "a", batch_size=32, seed=1))
    dataset.set_epoch(1)
    assert first != drawn(dataset)
    assert drawn(BlockDataset(folder, "a", batch_size=32, shuffle=False)) == EVERY


@pytest.mark.parametrize("batched", [True, False])
def test_forked_workers_and_ranks_share_an_epoch(folder, batched):
    seen = []
    for rank in range(2):
        dataset = BlockDataset(folder, ["a", "b"], batch_size=16 if batched else None, rank=rank, world_size=2)
        loader = DataLoader(dataset, None if batched else 16, num_workers=2, multiprocessing_context="fork")
        seen.append(drawn(loader))
    assert sorted(seen[0] + seen[1]) == EVERY and abs(len(seen[0]) - len(seen[1])) <= 1


def test_drop_last_gives_all_ranks_as_many_full_batches(folder):
    ranks = [BlockDataset(folder, "a", batch_size=29, drop_last=True, rank=rank, world_size=3) for rank in range(3)]
    assert [[len(batch["index"]) for batch in dataset] for dataset in ranks] == [[29] * 10] * 3


def test_persistent_workers_go_on_to_the_next_epoch(folder):
    dataset = BlockDataset(folder, "a", batch_size=32)
    loader = DataLoader(dataset, None, num_workers=1, persistent_workers=True, multiprocessing_context="fork")
    for epoch in range(3):
        dataset.set_epoch(epoch)
        assert drawn(loader) == drawn(dataset)


def test_a_stream_is_a_data_set_for_forked_workers(folder):
    stream = ca3.open(folder / "2.ca3")["a"]
    batches = list(DataLoader(stream, 8, shuffle=True, num_workers=2, multiprocessing_context="fork"))
    assert sorted(int(x) for batch in batches for x in batch["x"]) == list(range(2000, 2041))
    assert all((batch["y"].isnan().all(1) == (batch["x"] % 5 == 0)).all() for batch in batches)


def test_an_absent_scalar_reaches_a_tensor_as_nan(path):
    with ca3.Writer(path) as writer:
        writer.add_stream("s", [Field("v", "float32", validity="field")])
        writer.append("s", [0, 1, 2, 3], {"v": [None, 1, 2, None]})
    batches = DataLoader(ca3.open(path)["s"], 2)
    assert repr([batch["v"].tolist() for batch in batches]) == "[[nan, 1.0], [2.0, nan]]"


@pytest.mark.skipif(not Path("/proc/thread-self/io").exists(), reason="needs Linux's count of reads")
def test_a_run_is_one_read_of_just_its_bytes(path):
    with ca3.Writer(path) as writer:
        for name in ["chosen", "other"]:
            writer.add_stream(name, [Field("x", "uint8", 200), Field("y", "uint8", 56)])
            writer.append(
                name, np.arange(16_000), {"x": np.ones((16_000, 200), "u1"), "y": np.ones((16_000, 56), "u1")}
            )

    def counters():
        return np.array(re.findall(r"(?:rchar|syscr): (\d+)", Path("/proc/thread-self/io").read_text()), int)

    batches = iter(BlockDataset(path, "chosen", batch_size=1600, fetch_blocks=100))
    next(batches)
    before = counters()
    next(batches)
    read, reads = counters() - before
    assert 1600 * 256 <= read < 1600 * 256 + 2000 and 70 < reads < 115


def test_more_files_than_stay_open(tmp_path):
    for file in range(140):
        with ca3.Writer(tmp_path / f"{file:03}.ca3") as writer:
            writer.add_stream("a", [Field("x", "int16")])
            writer.append("a", [0, 1], {"x": [2 * file, 2 * file + 1]})
    assert sorted(drawn(BlockDataset(tmp_path, "a", batch_size=8, block_size=1, fetch_blocks=64))) == list(range(280))


def test_a_camera_gives_the_pictures_of_its_samples(tmp_path):
    for file in range(2):
        with ca3.Writer(tmp_path / f"{file}.ca3") as writer:
            writer.add_camera("cam", "raw", width=4, height=2, pixel_format="rgb24")
            writer.add_stream("a", [Field("x", "uint8")])
            for level in range(20 * file, 20 * file + 20):
                writer.append_packet("cam", level, np.full((2, 4, 3), level, np.uint8))
                writer.append("a", level, {"x": level})
    samples = list(BlockDataset(tmp_path, ["cam", "a"], block_size=4, fetch_blocks=5))
    assert len(samples) == 40 and all((sample["cam"] == sample["a.x"]).all() for sample in samples)


def test_files_that_do_not_fit_are_named(folder, path):
    with pytest.raises(ca3.UsageError, match="0.ca3.*equally many"):
        BlockDataset(folder, ["a", "short"])
    write(path, 9, 5, unit="mV")
    with pytest.raises(ca3.UsageError, match="take.ca3.*mV"):
        BlockDataset([folder, path], "a")
    dataset = BlockDataset(path, "a")
    path.unlink()
    write(path, 8, 5, unit="mV")
    with pytest.raises(ca3.Error, match="take.ca3.*replaced"):
        list(dataset)
