"""Scores `hivis eval tracks` with TrackEval, on MOTChallenge sequences thinned to several frame rates.

    pip install trackeval trackers
    python bench/tracks.py SEQUENCES_DIR

Each folder in SEQUENCES_DIR holds det.txt, gt.txt and seqinfo.ini.
"""

import argparse
import configparser
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
import supervision
import trackers
import trackeval


class Score(NamedTuple):
    hota: float
    idf1: float
    mota: float
    switches: float


def thin(sequence: Path, fps: float, into: Path) -> int:
    """Copies every nth frame, for the n that comes nearest to the rate, and returns how many that is."""
    parser = configparser.ConfigParser()
    parser.read(sequence / "seqinfo.ini")
    info = parser["Sequence"]
    step = max(1, round(float(info["frameRate"]) / fps)) if fps else 1
    length = len(range(0, int(info["seqLength"]), step))
    info["frameRate"], info["seqLength"] = str(float(info["frameRate"]) / step), str(length)
    with (into / "seqinfo.ini").open("w") as file:
        parser.write(file)
    for name in ("det.txt", "gt.txt"):
        rows = (line.split(",", 1) for line in (sequence / name).read_text().split())
        kept = (f"{(int(frame) - 1) // step + 1},{rest}\n" for frame, rest in rows if (int(frame) - 1) % step == 0)
        (into / name).write_text("".join(kept))
    return length


def run_peer(folder: Path, length: int, out: Path) -> None:
    """Runs the ByteTrack of the trackers package, with its own defaults and the sequence's rate."""
    info = configparser.ConfigParser()
    info.read(folder / "seqinfo.ini")
    tracker = trackers.ByteTrackTracker(frame_rate=float(info["Sequence"]["frameRate"]))
    rows = np.loadtxt(folder / "det.txt", delimiter=",", ndmin=2)
    lines = []
    for frame in range(1, length + 1):
        seen = rows[rows[:, 0] == frame]
        corners = np.hstack([seen[:, 2:4], seen[:, 2:4] + seen[:, 4:6]])
        tracked = tracker.update(supervision.Detections(xyxy=corners, confidence=seen[:, 6]))
        for (x1, y1, x2, y2), track in zip(tracked.xyxy, tracked.tracker_id, strict=True):
            if track >= 0:
                lines.append(f"{frame},{track + 1},{x1},{y1},{x2 - x1},{y2 - y1},1,-1,-1,-1\n")
    out.write_text("".join(lines))


def score(hivis: Path | None, sequence: Path, fps: float) -> Score:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        length = thin(sequence, fps, folder)
        tracks = folder / "hivis" / "data" / "sequence.txt"
        tracks.parent.mkdir(parents=True)
        if hivis:
            command = [hivis.resolve(), "eval", "tracks", folder, "--predictions", tracks]
            subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)
        else:
            run_peer(folder, length, tracks)
        dataset = trackeval.datasets.MotChallenge2DBox(
            {
                "GT_FOLDER": scratch,
                "GT_LOC_FORMAT": "{gt_folder}/gt.txt",
                "TRACKERS_FOLDER": scratch,
                "TRACKERS_TO_EVAL": ["hivis"],
                "SEQ_INFO": {"sequence": length},
                "SKIP_SPLIT_FOL": True,
                # From MOT16 on, the labels have classes, and a match to a reflection or a sitter does not count.
                "BENCHMARK": "MOT17" if sequence.name.startswith("MOT") else "MOT15",
                "PRINT_CONFIG": False,
            }
        )
        data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("hivis", "sequence"), "pedestrian")
    hota = trackeval.metrics.HOTA().eval_sequence(data)
    identity = trackeval.metrics.Identity({"PRINT_CONFIG": False}).eval_sequence(data)
    clear = trackeval.metrics.CLEAR({"PRINT_CONFIG": False}).eval_sequence(data)
    return Score(100 * hota["HOTA"].mean(), 100 * identity["IDF1"], 100 * clear["MOTA"], clear["IDSW"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--hivis", type=Path, default=Path("bin/hivis"), help="the binary to run")
    parser.add_argument("--fps", type=float, nargs="+", default=[0, 5, 2], help="the rates; 0 keeps every frame")
    parser.add_argument("--peer", action="store_true", help="score the trackers package's ByteTrack instead")
    arguments = parser.parse_args()
    hivis = None if arguments.peer else arguments.hivis
    sequences = sorted(info.parent for info in arguments.sequences.glob("*/seqinfo.ini"))
    if not sequences:
        parser.error(f"no folder in {arguments.sequences} has a seqinfo.ini")

    print("| fps | sequence | HOTA | IDF1 | MOTA | id switches |\n|---|---|---|---|---|---|")
    for fps in arguments.fps:
        scores = {sequence.name: score(hivis, sequence, fps) for sequence in sequences}
        scores["mean"] = Score(*(mean(column) for column in zip(*scores.values(), strict=True)))
        rate = f"{fps:g}" if fps else "full"
        for name, s in scores.items():
            print(f"| {rate} | {name} | {s.hota:.1f} | {s.idf1:.1f} | {s.mota:.1f} | {s.switches:.0f} |")


if __name__ == "__main__":
    main()
