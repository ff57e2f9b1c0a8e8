"""Trains the vest classifier and writes it as ONNX. The test split is never read."""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

import dataset
import teacher
from augment import augmented, from_afar
from dataset import BACKGROUND, CLASSES, HEIGHT, NO_VEST, VEST, WIDTH, Image, Sample, cut, resize
from network import VestNet, as_batch, export, normalised

BATCH = 48
TEACHER_SHARE = 0.35


def balanced_accuracy(net: nn.Module, crops: list[Image], labels: torch.Tensor) -> float:
    """Mean recall of vest and no_vest. A person called background is a miss."""
    with torch.no_grad():
        predicted = net.eval()(as_batch(crops)).argmax(dim=1)
    return float(np.mean([(predicted[labels == c] == c).float().mean() for c in (NO_VEST, VEST)]))


def report(net: nn.Module, samples: list[Sample]) -> str:
    people = [s for s in samples if s.label != BACKGROUND]
    labels = torch.tensor([s.label for s in people])
    crops = [cut(s.image, s.box) for s in people]
    near = balanced_accuracy(net, [resize(c, WIDTH, HEIGHT) for c in crops], labels)
    far = balanced_accuracy(net, [from_afar(c, 64, 60) for c in crops], labels)
    return f"validation {near:.3f}, at 64 px {far:.3f}"


def train(folder: Path, epochs: int, seed: int) -> VestNet:
    """Returns the moving average of the weights, which varies less than any one epoch's."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    samples, validation = dataset.load(folder, "train", rng), dataset.load(folder, "val", rng)
    features = teacher.features_of(samples)
    labels = nn.functional.one_hot(torch.tensor([s.label for s in samples]), len(CLASSES))
    opinions = teacher.opinions(samples, features)
    print(
        f"the teacher agrees with {(opinions.argmax(dim=1) == labels.argmax(dim=1)).float().mean():.3f} of the labels"
    )
    targets = (1 - TEACHER_SHARE) * labels + TEACHER_SHARE * opinions

    net, mimic = VestNet(), nn.Linear(VestNet.CHANNELS, teacher.FEATURES)
    average = AveragedModel(net, multi_avg_fn=get_ema_multi_avg_fn(0.995), use_buffers=True)
    steps = math.ceil(len(samples) / BATCH)
    optimizer = torch.optim.AdamW([*net.parameters(), *mimic.parameters()], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, total_steps=epochs * steps, pct_start=0.15)
    # Vests are the rarer class, and the score is balanced.
    class_loss = nn.CrossEntropyLoss(weight=torch.tensor([0.7, 1.0, 1.3]), label_smoothing=0.02)

    for epoch in range(epochs):
        net.train()
        for indices in np.array_split(rng.permutation(len(samples)), steps):
            optimizer.zero_grad()
            seen = net.body(normalised(as_batch([augmented(samples[i], rng) for i in indices])))
            loss = class_loss(net.head(seen), targets[indices]) + nn.functional.mse_loss(mimic(seen), features[indices])
            loss.backward()
            optimizer.step()
            schedule.step()
            average.update_parameters(net)
        print(f"epoch {epoch + 1}/{epochs}: {report(average, validation)}", flush=True)
    net.load_state_dict(average.module.state_dict())
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with labels.csv, images/ and optionally torsos.csv")
    parser.add_argument("out", type=Path, help="ONNX file to write")
    parser.add_argument("--epochs", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    export(train(args.data, args.epochs, args.seed), args.out)


if __name__ == "__main__":
    main()
