"""Reads the crops of fixed-camera footage that footage.csv lists.

The boxes are model-labelled, by YOLOX-Nano. Nobody in these clips wears a vest.
"""

import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from dataset import CLASSES, Sample, box_of

TABLE = Path(__file__).with_name("footage.csv")


def load(folder: Path) -> list[Sample]:
    wanted: dict[str, dict[int, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    with TABLE.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            wanted[row["file"]][int(row["frame"])].append(row)
    samples = []
    for name, frames in wanted.items():
        video = cv2.VideoCapture(str(folder / name))
        for number in range(max(frames) + 1):
            if not video.grab():
                raise SystemExit(f"{folder / name}: missing, or ends before frame {number}")
            if number in frames:
                image = np.ascontiguousarray(video.retrieve()[1][:, :, ::-1], dtype=np.uint8)
                samples += [Sample(image, box_of(row), CLASSES.index(row["label"])) for row in frames[number]]
    return samples
