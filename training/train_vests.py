"""Trains and calibrates the vest classifier, and writes it as ONNX. The test split is never read."""

import argparse
import math
import os
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["USE_HUB_KERNELS"] = "0"
# Threads that spin while they wait slow a busy machine severalfold.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import cv2
import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

import dataset
import footage
import teacher
from augment import augmented
from network import VestNet, as_batch, export, normalised
from validation import Validation

BATCH = 48


def train(data: Path, out: Path, epochs: int, seed: int) -> None:
    """Writes the moving average of the weights after each epoch, so that a run cut short leaves a model."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    samples = dataset.load(data / "vests", "train", rng) + footage.load(data / "video")
    validation = Validation(dataset.load(data / "vests", "val", rng))
    features = teacher.features_of(samples)
    targets = teacher.targets(samples, features)

    net, mimic = VestNet(), nn.Linear(VestNet.CHANNELS, teacher.FEATURES)
    net.to(memory_format=torch.channels_last)
    average = AveragedModel(net, multi_avg_fn=get_ema_multi_avg_fn(0.995), use_buffers=True)
    steps = math.ceil(len(samples) / BATCH)
    optimizer = torch.optim.AdamW([*net.parameters(), *mimic.parameters()], weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, total_steps=epochs * steps, pct_start=0.15)
    # Vests are the rarer class, and the score is balanced.
    class_loss = nn.CrossEntropyLoss(weight=torch.tensor([0.7, 1.0, 1.4]), label_smoothing=0.02)

    for epoch in range(epochs):
        crops = augmented(samples, rng)
        for indices in np.array_split(rng.permutation(len(samples)), steps):
            optimizer.zero_grad()
            seen = net.body(normalised(as_batch([crops[i] for i in indices])))
            loss = class_loss(net.head(seen), targets[indices]) + nn.functional.mse_loss(mimic(seen), features[indices])
            loss.backward()
            optimizer.step()
            schedule.step()
            average.update_parameters(net)
        calibrated, scores = validation.calibrated(average.module)
        export(calibrated, out)
        print(f"epoch {epoch + 1}/{epochs}: {scores}", flush=True)
    print(validation.thresholds(calibrated))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with vests/ (labels.csv, torsos.csv, images/) and video/")
    parser.add_argument("out", type=Path, help="ONNX file to write")
    parser.add_argument("--epochs", type=int, default=26)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    if not args.out.parent.is_dir():
        parser.error(f"{args.out.parent} is not a folder")
    # The crops are too small to gain from threads.
    cv2.setNumThreads(0)
    train(args.data, args.out, args.epochs, args.seed)


if __name__ == "__main__":
    main()
