"""What the findings about content cost, beside verifying alone and beside ffmpeg's own detectors."""

import inputs
from harness import ca3, watch

DETECTORS = ["-vf", "blackdetect,freezedetect=d=1", "-f", "null", "-"]


def content(_runs: int, seconds: int = 300) -> None:
    arm = inputs.arm(seconds)
    print(f"\nChecking {seconds} s of a camera and joints (one run each)")
    watch("ca3 verify", ca3("ca3", "verify", arm))
    watch("ca3 check", ca3("ca3", "check", arm))
    watch("ca3 check --deep", ca3("ca3", "check", arm, "--deep"))
    watch(
        "ffmpeg, blackdetect and freezedetect",
        [*inputs.FFMPEG, "-i", inputs.arm_folder(seconds) / "front.mp4", *DETECTORS],
    )
