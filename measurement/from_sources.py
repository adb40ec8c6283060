"""Imports, beside readers that only decode into memory."""

from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from harness import Contender, ca3, compare, digest, execute


def ours(source: Path, samples: Callable[[Path], str]) -> list[Contender]:
    """`samples` is given the stream tables of the imported recording."""

    def through_parquet(out: Path) -> str:
        tables = out.with_name("tables")
        execute(ca3("ca3-export", out, "--to", "parquet", "--no-verify", "--overwrite", "-o", tables))
        return samples(next(tables.glob("*/streams")))

    return [Contender("ca3-import", lambda out: execute(ca3("ca3-import", source, "-o", out)), through_parquet)]


def from_csv(runs: int) -> None:
    source = inputs.numeric_csv()
    frames = [pd.DataFrame()]

    def read(_: Path) -> None:
        frames[0] = pd.read_csv(source)

    # pandas' fast parser can be one bit off in a float64, which the float32 that was written does not show.
    def samples(frame: pd.DataFrame) -> str:
        return digest([frame["time_ns"].to_numpy(), frame.filter(regex=r"^c\d").to_numpy(np.float32)])

    peer = Contender("pandas.read_csv", read, lambda _: samples(frames[0]))
    compare(
        "2 million rows of CSV",
        peer,
        ours(source, lambda tables: samples(pd.read_parquet(tables / "imu.parquet"))),
        runs,
    )


def from_bag(runs: int, storage: str = "mcap") -> None:
    from rosbags.highlevel import AnyReader

    source = inputs.sensor_bag(storage)
    rates: list[float] = []
    positions: list[np.ndarray] = []

    def read(_: Path) -> None:
        rates.clear()
        positions.clear()
        with AnyReader([source]) as reader:
            for connection, _time, data in reader.messages():
                message = reader.deserialize(data, connection.msgtype)
                if connection.topic == "/imu":
                    rates.append(message.angular_velocity.z)
                else:
                    positions.append(message.position)

    # Joints come in changing order, which the importer undoes, so each message's values are sorted.
    def samples(tables: Path) -> str:
        imu, joints = (pq.ParquetFile(tables / f"%2F{name}.parquet").read() for name in ["imu", "joint_states"])
        rates = np.stack(imu["angular_velocity"].to_numpy())[:, 2]
        positions = np.sort(np.stack(joints["position"].to_numpy()), axis=1).ravel()
        return digest([rates, positions[~np.isnan(positions)]])

    peer = Contender("rosbags, decoding", read, lambda _: digest([np.array(rates), *map(np.sort, positions)]))
    compare(f"A million IMU and joint messages, from .{storage}", peer, ours(source, samples), runs)
