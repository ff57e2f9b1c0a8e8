"""What each maker's own package finds in some frames, and the graph that it used. makers.py sets the environment."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import onnxruntime
import torch
from PIL import Image


@dataclass
class Detector:
    model: Path | str
    size: str
    least: float  # the score that counts
    people: list[np.ndarray]  # for each frame, rows of x1, y1, x2, y2 and score


def export(model: torch.nn.Module, path: Path, shape: tuple[int, ...], names: list[str]) -> Path:
    torch.onnx.export(
        model.eval(),
        (torch.rand(shape),),
        path,
        input_names=names[:1],
        output_names=names[1:],
        opset_version=17,
        dynamo=False,
    )
    return path


def sample_of(frames: list[Path]) -> torch.Tensor:
    pictures = [
        cv2.copyMakeBorder(cv2.resize(np.asarray(Image.open(f)), (640, 480)), 80, 80, 0, 0, 0, value=[114] * 3)
        for f in frames[:2]
    ]
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


@torch.no_grad()
def enliven(model: torch.nn.Module, heads: list[Any], sample: torch.Tensor, offset: float) -> None:
    """Makes random weights answer to the picture, smoothly, and makes the heads see a few of class 0."""

    def standardise(norm: Any, inputs: tuple[torch.Tensor]) -> None:
        norm.running_mean.copy_(inputs[0].mean((0, 2, 3)))
        norm.running_var.copy_(inputs[0].var((0, 2, 3)))
        norm.eps = 1e-8
        norm.weight.fill_(0.3)  # this keeps the activations nearly linear
        norm.bias.fill_(1)

    def aim(head: Any, inputs: tuple[torch.Tensor]) -> None:
        head.bias.fill_(-12)
        head.weight.normal_(0, 0.02)
        logits = head.forward(inputs[0]).select(1 if isinstance(head, torch.nn.Conv2d) else -1, 0) + 12
        head.weight[0] /= logits.std()
        head.bias[0] = offset - logits.flatten().quantile(0.99) / logits.std()

    hooks = [m.register_forward_pre_hook(standardise) for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    hooks += [head.register_forward_pre_hook(aim) for head in heads]
    model.eval()(sample)
    for hook in hooks:
        hook.remove()


def ultralytics(name: str, folder: Path, frames: list[Path]) -> Detector:
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    torch.manual_seed(1)
    yolo: Any = YOLO(name.removesuffix("u") + ".yaml")
    head, end_to_end = yolo.model.model[-1], name in ("yolov10n", "yolo26n")
    if end_to_end:
        yolo.model.end2end = True
    yolo.model.names = {number: f"thing{number}" if number else "person" for number in range(80)}
    scales = head.one2one_cv3 if end_to_end else head.cv3
    enliven(yolo.model, [scale[-1] for scale in scales], sample_of(frames), 0)
    yolo.model.pt_path = str(folder / f"{name}.pt")  # the export goes beside it
    path = yolo.export(format="onnx", opset=17, simplify=False, nms=False if end_to_end else None, device="cpu")
    exported: Any = YOLO(path, task="detect")
    results = [exported.predict(frame, conf=0.45, classes=[0], device="cpu", save=False)[0] for frame in frames]
    people = [result.boxes.data[:, :5].numpy() for result in results]
    # A box in the padding is clipped to a line, which hivis drops.
    return Detector(path, "640x640", 0.45, [rows[(rows[:, 2:4] - rows[:, :2]).min(axis=1) >= 2] for rows in people])


def yolox(path: Path, _: Path, frames: list[Path]) -> Detector:
    from yolox.data.data_augment import preproc
    from yolox.utils import demo_postprocess, multiclass_nms

    session, people = onnxruntime.InferenceSession(path), []
    for frame in frames:
        planes, ratio = preproc(cv2.imread(str(frame)), (416, 416))
        rows = demo_postprocess(session.run(None, {"images": planes[None]})[0], (416, 416))[0]
        corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2]) / ratio
        found = multiclass_nms(corners, rows[:, 4:5] * rows[:, 5:], 0.45, 0.45)
        people.append(clipped(found[found[:, 5] == 0, :5]))
    return Detector(path, "416x416", 0.45, people)


def clipped(rows: np.ndarray) -> np.ndarray:
    return rows.clip(0, [768, 576, 768, 576, 1])


@torch.no_grad()
def transformers_people(processor: Any, run: Any, frames: list[Path], person: int, least: float) -> list[np.ndarray]:
    people = []
    for frame in frames:
        outputs = run(processor(Image.open(frame), return_tensors="pt")["pixel_values"])
        (found,) = processor.post_process_object_detection(outputs, threshold=least, target_sizes=[(576, 768)])
        people.append(clipped(torch.column_stack([found["boxes"], found["scores"]])[found["labels"] == person].numpy()))
    return people


def detr(_: Path, frames: list[Path]) -> Detector:
    """The makers' side runs in PyTorch, so this checks the catalogue's graph too."""
    from transformers import DetrForObjectDetection, DetrImageProcessor

    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    processor = DetrImageProcessor(size={"shortest_edge": 576, "longest_edge": 768})
    return Detector("detr-resnet-50", "768x576", 0.85, transformers_people(processor, model, frames, 1, 0.85))


class Queries(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.model(pixels)
        return outputs.logits, outputs.pred_boxes


def rt_detr(folder: Path, frames: list[Path]) -> Detector:
    from transformers import RTDetrConfig, RTDetrForObjectDetection, RTDetrImageProcessor, RTDetrResNetConfig

    torch.manual_seed(1)
    widths = [32, 64, 128, 256]
    backbone = RTDetrResNetConfig(embedding_size=32, depths=[1] * 4, hidden_sizes=widths, layer_type="basic")
    backbone.out_indices = [2, 3, 4]
    config = RTDetrConfig(backbone_config=backbone, encoder_in_channels=widths[1:], decoder_layers=1)
    config.update({"hidden_expansion": 0.25, "num_labels": 80, "freeze_backbone_batch_norms": False})
    model: Any = RTDetrForObjectDetection(config)
    processor: Any = RTDetrImageProcessor()
    sample = processor([Image.open(frame) for frame in frames[:2]], return_tensors="pt")["pixel_values"]
    enliven(model, [model.model.decoder.class_embed[-1]], sample, 0.5)
    path = export(Queries(model), folder / "rt-detr.onnx", (1, 3, 640, 640), ["pixel_values", "logits", "pred_boxes"])
    session = onnxruntime.InferenceSession(path)

    def run(pixels: torch.Tensor) -> SimpleNamespace:
        logits, boxes = map(torch.from_numpy, session.run(None, {"pixel_values": pixels.numpy()}))
        return SimpleNamespace(logits=logits, pred_boxes=boxes)

    return Detector(path, "640x640", 0.45, transformers_people(processor, run, frames, 0, 0.45))


class Constant(torch.nn.Module):
    def __init__(self, rows: torch.Tensor) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.rows + 0 * pixels[:, :1, :1, 0]


def constant_detector(folder: Path, boxes: list[list[int]]) -> Path:
    """Always finds these boxes, so that both sides classify the same crops."""
    rows = torch.tensor([[[*box, 0.9, 0] for box in boxes]])
    return export(Constant(rows), folder / "constant.onnx", (1, 3, 576, 768), ["images", "output0"])


def resnet50(folder: Path, frames: list[Path], boxes: list[Any]) -> tuple[Path, Path, dict[str, list[Any]]]:
    """Returns the graph, a file of labels, and for each of timm's transforms the chances by frame and box."""
    import timm

    model = timm.create_model("resnet50.a1_in1k", pretrained=True)
    path, labels = export(model, folder / "resnet50.onnx", (1, 3, 224, 224), ["x", "y"]), folder / "labels.txt"
    labels.write_text("".join(f"class {number}\n" for number in range(1000)))
    session, usual = onnxruntime.InferenceSession(path), timm.data.resolve_model_data_config(model)

    def chances(settings: dict[str, Any]) -> list[Any]:
        transform = timm.data.create_transform(**settings)
        crops = [[transform(Image.open(frame).crop(box))[None].numpy() for box in boxes] for frame in frames]
        return [[torch.tensor(session.run(None, {"x": crop})[0][0]).softmax(0).numpy() for crop in c] for c in crops]

    stretched = usual | {"crop_mode": "squash", "crop_pct": 1.0, "interpolation": "bilinear"}
    return path, labels, {"stretched": chances(stretched), "timm's centre crop": chances(usual)}
