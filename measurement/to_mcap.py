"""A bag to MCAP. The peer has its messages as objects in memory, and ca3 has the recording as a CA3 file."""

from pathlib import Path

import inputs
import numpy as np
from harness import OUT, Contender, ca3, cached, compare, digest, execute, watch
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer


def imu_messages(out: Path) -> str:
    with AnyReader([next(out.rglob("*.mcap"))]) as reader:
        imu = [connection for connection in reader.connections if connection.topic == "/imu"]
        return digest(np.frombuffer(data, np.uint8) for _, _, data in reader.messages(imu))


def rewritten_bag(runs: int) -> None:
    bag = inputs.sensor_bag("mcap")
    recording = cached("sensor-bag.ca3", lambda path: execute(ca3("ca3-import", bag, "-o", path)))
    with AnyReader([bag]) as reader:
        types, topics = reader.typestore, {it.topic: it.msgtype for it in reader.connections}
        messages = [(it.topic, time, reader.deserialize(data, it.msgtype)) for it, time, data in reader.messages()]

    def write(out: Path) -> None:
        writer = Writer(out, version=9, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            connections = {topic: writer.add_connection(topic, name, typestore=types) for topic, name in topics.items()}
            for topic, time, message in messages:
                writer.write(connections[topic], time, types.serialize_cdr(message, topics[topic]))

    def ours(*flags: str) -> Contender:
        command = ca3("ca3-export", recording, "--to", "mcap", *flags, "-o")
        return Contender(" ".join(["ca3-export", *flags]), lambda out: execute([*command, out]), imu_messages)

    peer = Contender("rosbags, zstd", write, imu_messages)
    compare("A million IMU and joint messages to MCAP", peer, [ours("--no-verify"), ours()], runs)
    watch(
        "2 GB bag of raw images to MCAP, verified",
        ca3("ca3-export", inputs.camera_bag("mcap"), "--to", "mcap", "-o", OUT),
    )
