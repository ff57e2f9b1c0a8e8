"""Holds bin/hivis to the model makers' own packages, on the same graphs and frames. It prints a table, and exits
with 1 if a row is out of bounds. Run it with the Python that scripts/peers.sh FOLDER makers installs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
SCRATCH = tempfile.TemporaryDirectory()
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    USE_HUB_KERNELS="0",
    YOLO_OFFLINE="1",
    YOLO_AUTOINSTALL="0",
    YOLO_VERBOSE="0",
    YOLO_CONFIG_DIR=SCRATCH.name,
)

import cv2
import numpy as np
import references
from references import Detector

ROOT = Path(__file__).resolve().parents[3]
FOLDER = Path(SCRATCH.name)
FRAMES = range(10, 790, 100)
MARGIN = 0.05  # a person this near the threshold may fall on either side of it


def softened(picture: np.ndarray) -> np.ndarray:
    """Blurs the colour but not the brightness, so that little is lost when hivis stores it as 4:2:0."""
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
    planes[..., 1:] = cv2.GaussianBlur(planes[..., 1:], (0, 0), 4)
    return cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR)


def write_frames(soft: bool) -> list[Path]:
    video = cv2.VideoCapture(str(ROOT / "share/hivis/vtest.avi"))
    for number in range(FRAMES.stop):
        _, picture = video.read()
        if number in FRAMES:
            cv2.imwrite(str(FOLDER / f"{number:03}.png"), softened(picture) if soft else picture)
    return sorted(FOLDER.glob("*.png"))


def analyze(tables: str, frames: list[Path]) -> list[list[dict[str, Any]]]:
    config = FOLDER / "hivis.toml"
    config.write_text(f'data_dir = "{FOLDER}/data"\n{tables}\n')
    done = subprocess.run(
        [ROOT / "bin/hivis", "analyze", "-c", config, *frames], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(done.stderr)
    people = {line["camera"]: line["people"] for line in map(json.loads, done.stdout.splitlines())}
    return [people[frame.name] for frame in frames]


def differences(these: np.ndarray, those: np.ndarray, least: float) -> np.ndarray:
    """For each sure row of these, the gaps in pixels and in score to the nearest of those."""
    gaps = []
    for row in these[these[:, 4] > least + MARGIN]:
        gap = np.abs(those - row) if len(those) else np.full((1, 5), np.inf)
        nearest = gap[gap[:, :4].max(axis=1).argmin()]
        gaps.append([nearest[:4].max(), nearest[4]])
    return np.array(gaps).reshape(-1, 2)


def compare(detector: Detector, frames: list[Path], keys: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Returns the gaps from the makers' people to ours, and from ours to theirs."""
    table = f'[detector]\nmodel = "{detector.model}"\ninput_size = "{detector.size}"\nmin_score = {detector.least}\n'
    ours = [
        np.array([[*person["box"], person["score"]] for person in people]).reshape(-1, 5)
        for people in analyze(f'{table}provider = "cpu"\n{keys}', frames)
    ]
    pairs = list(zip(detector.people, ours, strict=True))
    return (
        np.concatenate([differences(theirs, mine, detector.least) for theirs, mine in pairs]),
        np.concatenate([differences(mine, theirs, detector.least) for theirs, mine in pairs]),
    )


def agreeing(gaps: np.ndarray) -> np.ndarray:
    return gaps[(gaps[:, 0] <= 3) & (gaps[:, 1] <= MARGIN)]


def check_detector(build: Callable[[Path, list[Path]], Detector], name: str, frames: list[Path]) -> bool:
    detector = build(FOLDER, frames)
    forth, back = compare(detector, frames)
    # With its colours swapped it must do worse, or the comparison could not tell a mistake.
    swapped, _ = compare(detector, frames, 'color = "rgb"' if name == "yolox" else 'color = "bgr"')
    found, confirmed, control = len(agreeing(forth)), len(agreeing(back)), len(agreeing(swapped))
    pixels, score = np.median(forth, axis=0)
    print(f"| {name} | {found} of {len(forth)} | {confirmed} of {len(back)} | {pixels:.1f} | {score:.3f} | {control} |")
    return len(forth) >= 10 and found >= 0.85 * len(forth) and confirmed >= 0.85 * len(back) and control < found


def check_classifier(name: str, frames: list[Path]) -> bool:
    boxes = [[x, y, x + 192, y + 256] for x in range(16, 560, 128) for y in (32, 288)]
    detector = references.constant_detector(FOLDER, boxes)
    model, labels, chances = references.resnet50(FOLDER, frames, boxes)
    tables = (
        f'[detector]\nmodel = "{detector}"\nformat = "yolo-end2end"\ninput_size = "768x576"\nprovider = "cpu"\n'
        f'[[extra_classifier]]\nname = "imagenet"\nmodel = "{model}"\nlabels_file = "{labels}"\ntop_k = 5\n'
    )
    ours = [
        (number, boxes.index(person["box"]), person["labels"]["imagenet"])
        for number, people in enumerate(analyze(tables, frames))
        for person in people
    ]
    agreement = {}
    for transform, theirs in chances.items():
        first, shared, gaps = 0, 0, []
        for number, box, top in ours:
            row, classes = theirs[number][box], [int(label["label"].removeprefix("class ")) for label in top]
            first += classes[0] == row.argmax()
            shared += len(set(classes) & set(row.argsort()[-5:]))
            gaps.append(abs(top[0]["score"] - row[classes[0]]))
        print(f"{name}, {transform}: first label {first} of {len(ours)}, top five {shared} of {5 * len(ours)}, "
              f"median score gap {np.median(gaps):.3f}")  # fmt: skip
        agreement[transform] = shared / (5 * len(ours))
    return agreement["stretched"] >= 0.85


def main() -> int:
    checks: dict[str, Callable[[str, list[Path]], bool]] = {
        name: partial(check_detector, partial(references.ultralytics, name))
        for name in ("yolov5nu", "yolov8n", "yolo11n", "yolov10n", "yolo26n")
    }
    checks["yolox"] = partial(check_detector, partial(references.yolox, ROOT / "../shared/models/yolox_nano.onnx"))
    checks["detr"] = partial(check_detector, references.detr)
    checks["rt-detr"] = partial(check_detector, references.rt_detr)
    checks["resnet50"] = check_classifier
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"some of {', '.join(checks)}; the default is all")
    parser.add_argument("--soft-colour", action="store_true", help="blur the frames' colour, for both sides")
    arguments = parser.parse_args()
    names, frames = arguments.models or list(checks), write_frames(arguments.soft_colour)
    print("| model | theirs that we find | ours that they find | median pixels | median score | colours swapped |")
    failed = [name for name in names if not checks[name](name, frames)]
    if failed:
        print("Out of bounds:", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
