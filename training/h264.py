"""Passes small pictures through a real H.264 encoder."""

import subprocess

import numpy as np

from dataset import Image


def through_h264(pictures: list[Image], qp: int) -> list[Image]:
    """Encodes each picture as a 4:2:0 key frame at a constant quantiser, so that none affects another."""
    if not pictures:
        return []
    height, width = (-(-max(p.shape[axis] for p in pictures) // 16) * 16 for axis in (0, 1))
    frames = [np.pad(p, ((0, height - p.shape[0]), (0, width - p.shape[1]), (0, 0)), "edge") for p in pictures]
    raw = "-f rawvideo -pix_fmt rgb24"
    codec = f"-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 1 -qp {qp} -x264-params ipratio=1 -threads 1"
    stream = _ffmpeg(f"{raw} -s {width}x{height} -i - {codec} -f h264 -", np.stack(frames).tobytes())
    decoded = np.frombuffer(_ffmpeg(f"-threads 1 -f h264 -i - {raw} -", stream), np.uint8).reshape(-1, height, width, 3)
    return [frame[: p.shape[0], : p.shape[1]].copy() for frame, p in zip(decoded, pictures, strict=True)]


def _ffmpeg(arguments: str, data: bytes) -> bytes:
    try:
        done = subprocess.run(["ffmpeg", "-v", "error", *arguments.split()], input=data, capture_output=True)
    except FileNotFoundError:
        raise SystemExit("ffmpeg is not on the PATH: install FFmpeg, with libx264") from None
    if done.returncode != 0:
        raise SystemExit(f"ffmpeg failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
