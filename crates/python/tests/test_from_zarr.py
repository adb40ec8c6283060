"""Replay buffers as Diffusion Policy and UMI write them, through to what LeRobot's tables hold."""

import json
import shutil

import av
import imagecodecs
import numpy as np
import pandas
import pytest
import zarr
from device_support import command, imported, seconds
from numpy.testing import assert_allclose, assert_array_equal

ENDS = [7, 12, 24]
ACTION = np.arange(48, dtype=np.float32).reshape(24, 2)
PICTURES = np.broadcast_to((np.arange(24)[:, None] * [10, 5, 0] + 10)[:, None, None], (24, 32, 48, 3)).astype(np.uint8)


def buffer(path, **arrays):
    root = zarr.open_group(path, mode="w", zarr_format=2)
    root.create_array("meta/episode_ends", data=np.array(ENDS), compressors=None)
    for name, values in {"action": ACTION, **arrays}.items():
        blosc = {"id": "blosc", "cname": "zstd", "clevel": 5, "shuffle": 2}
        root.create_array(f"data/{name}", data=values, chunks=(5, *values.shape[1:]), compressors=blosc)
    return path


def umi(folder):
    """Its pictures are lossy JPEG XL, one in each chunk, with the settings that UMI stores."""
    camera = buffer(folder / "made", robot0_eef_pos=ACTION[:, :1] * np.ones(3, np.float32)) / "data/camera0_rgb"
    unset = ["decodingspeed", "distance", "effort", "index", "keeporientation", "photometric", "planar", "usecontainer"]
    codec = {"id": "imagecodecs_jpegxl", "level": 99, "lossless": False, "numthreads": 1, **dict.fromkeys(unset)}
    layout = dict(shape=PICTURES.shape, chunks=[1, 32, 48, 3], dtype="|u1", fill_value=0, filters=None, order="C")
    camera.mkdir()
    (camera / ".zarray").write_text(json.dumps({**layout, "compressor": codec, "zarr_format": 2}))
    chunks = [imagecodecs.jpegxl_encode(picture, level=99) for picture in PICTURES]
    for at, chunk in enumerate(chunks):
        (camera / f"{at}.0.0.0").write_bytes(chunk)
    return shutil.make_archive(folder / "cup.zarr", "zip", folder / "made"), list(
        map(imagecodecs.jpegxl_decode, chunks)
    )


def episodes(path, tmp_path, *flags):
    command("ca3-export", path, "--from", "zarr", *flags, "--to", "lerobot", "--task", "push", "-o", tmp_path / "out")
    rows = pandas.concat(map(pandas.read_parquet, sorted((tmp_path / "out/data").rglob("*.parquet"))))
    assert rows["episode_index"].tolist() == np.repeat([0, 1, 2], np.diff(ENDS, prepend=0)).tolist()
    assert_array_equal(np.stack(rows["action"]), ACTION)
    return json.loads((tmp_path / "out/meta/info.json").read_text())


def test_umi_becomes_lerobot_episodes(tmp_path):
    path, decoded = umi(tmp_path)
    assert "--fps" in imported(path, "zarr", tmp_path, code=1)[1]
    recording, _ = imported(path, "zarr", tmp_path, "fps=59.94")
    assert_array_equal(recording["camera0_rgb"].decode(slice(None)), decoded)
    assert all(recording[name].descriptor["nominal_times"] for name in ("action", "camera0_rgb"))
    assert episodes(path, tmp_path, "--fps", "60")["fps"] == 60
    videos = sorted((tmp_path / "out/videos/observation.images.camera0_rgb").rglob("*.mp4"))
    shown = [frame.to_ndarray(format="rgb24") for video in videos for frame in av.open(video).decode(video=0)]
    assert_allclose(np.mean(shown, (1, 2)), PICTURES.mean((1, 2)), atol=4)


def test_rows_at_another_rate_keep_the_episodes_apart(tmp_path):
    flags = ["--from", "zarr", "--from-option", "fps=10", "--fps", "5", "--to", "lerobot", "--task", "push", "-o"]
    command("ca3-export", buffer(tmp_path / "a.zarr"), *flags, tmp_path / "out")
    rows = pandas.concat(map(pandas.read_parquet, sorted((tmp_path / "out/data").rglob("*.parquet"))))
    assert rows["episode_index"].tolist() == [0] * 4 + [1] * 3 + [2] * 6
    assert_array_equal(np.stack(rows["action"]), np.concatenate([it[::2] for it in np.split(ACTION, ENDS[:-1])]))


@pytest.mark.parametrize("scale", [1, 255])
def test_float_pictures_as_in_push_t_are_a_camera(scale, tmp_path):
    path = buffer(tmp_path / "pusht.zarr", img=PICTURES.astype(np.float32) / scale, keypoint=np.ones((24, 9, 2)))
    recording, _ = imported(path, "zarr", tmp_path, "fps=10")
    assert_array_equal(recording["img"].decode(slice(None)), PICTURES)
    assert recording["keypoint"].fields["value"].shape == (9, 2)
    assert_allclose(seconds(recording["action"])[:7], np.arange(7) / 10)
    episodes(path, tmp_path, "--from-option", "fps=10", "--episodes", "episodes")


@pytest.mark.parametrize("starts", [(1.7e9, 1.7e9 + 30, 1.7e9 + 45.5), (0, 0, 0)])
def test_timestamps_are_used(starts, tmp_path):
    stamps = np.concatenate(
        [start + np.arange(n) / 8 for start, n in zip(starts, np.diff(ENDS, prepend=0), strict=True)]
    )
    path = buffer(tmp_path / "real.zarr", timestamp=stamps)
    recording, told = imported(path, "zarr", tmp_path)
    kept = slice(None if starts[0] else ENDS[0])
    assert_allclose(seconds(recording["action"])[kept], stamps[kept], atol=1e-6, rtol=0)
    assert ("start again" in told) == (not starts[0])
    assert episodes(path, tmp_path)["fps"] == 8


def test_a_zipped_folder_with_colours_first_and_depth(tmp_path):
    depth = np.arange(24 * 16 * 20, dtype=np.uint16).reshape(24, 16, 20)
    buffer(
        tmp_path / "made/a.zarr",
        head=PICTURES.transpose(0, 3, 1, 2),
        depth=depth,
        far_depth=depth[..., None] / np.float32(8),
    )
    recording, _ = imported(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "made"), "zarr", tmp_path, "fps=10")
    assert_array_equal(recording["head"].decode(slice(None)), PICTURES)
    assert_array_equal(recording["depth"].decode(slice(None)), depth)
    assert b"".join(recording["far_depth"].packets()["data"]) == (depth / np.float32(8)).tobytes()


def test_what_does_not_fit_is_named(tmp_path):
    path = buffer(tmp_path / "a.zarr", short=np.zeros(5), long=np.zeros(30))
    recording, told = imported(path, "zarr", tmp_path, "fps=10", code=3)
    assert "data/short" in told and "data/long: the 6 rows" in told and len(recording["long"]) == 24
    (path / "data/action/1.0").write_bytes(b"damaged" * 10)
    assert "data/action" in imported(path, "zarr", tmp_path, "fps=10", code=1)[1]
    shutil.rmtree(path / "meta")
    assert "not a replay buffer" in imported(path, "zarr", tmp_path, "fps=10", code=1)[1]
