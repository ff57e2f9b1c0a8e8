"""The vest classifier's network, and its export to ONNX."""

import copy
import io
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper
from torch import nn

from dataset import CLASSES, HEIGHT, WIDTH, Image, Sample, cut, resize

BACKBONE = "resnet18.a1_in1k"
MEAN = torch.tensor([123.675, 116.28, 103.53]).view(1, 3, 1, 1)
STD = torch.tensor([58.395, 57.12, 57.375]).view(1, 3, 1, 1)


def as_batch(crops: list[Image]) -> torch.Tensor:
    return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2).float()


def normalised(crops: torch.Tensor) -> torch.Tensor:
    """RGB from 0 to 255, as networks trained on ImageNet expect it."""
    return (crops - MEAN) / STD


class VestNet(nn.Module):
    """ResNet-18 up to its third stage. Takes RGB from 0 to 255 and returns logits."""

    CHANNELS = 256

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        resnet = timm.create_model(BACKBONE, pretrained=pretrained)
        stages = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2", "layer3")
        self.body = nn.Sequential(*(resnet.get_submodule(s) for s in stages), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.CHANNELS, len(CLASSES)))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.body(normalised(crops)))
        return logits


def logits_of(net: nn.Module, samples: list[Sample]) -> torch.Tensor:
    """Scores the samples as hivis would cut them."""
    crops = [resize(cut(s.image, s.box), WIDTH, HEIGHT) for s in samples]
    with torch.no_grad():
        return torch.cat([net.eval()(as_batch(crops[i : i + 64])) for i in range(0, len(crops), 64)])


def tempered(net: VestNet, temperature: float) -> VestNet:
    """Returns a copy whose logits are divided by the temperature."""
    net = copy.deepcopy(net)
    for parameter in net.head.parameters():
        parameter.data /= temperature
    return net


def export(net: VestNet, path: Path) -> None:
    """Writes the network with a dynamic batch and probabilities as its output."""
    buffer = io.BytesIO()
    torch.onnx.export(
        nn.Sequential(net, nn.Softmax(dim=1)).eval(),
        (torch.zeros(2, 3, HEIGHT, WIDTH),),
        buffer,  # type: ignore[arg-type]
        input_names=["crops"],
        output_names=["probabilities"],
        dynamic_axes={"crops": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    _store_as_float16(model.graph)
    properties = {"labels": ",".join(CLASSES), "scaling": "0..255", "trained_from": f"timm/{BACKBONE}"}
    helper.set_model_props(model, properties)
    onnx.checker.check_model(model)
    onnx.save(model, path)


def _store_as_float16(graph: onnx.GraphProto) -> None:
    """Halves the file. ONNX Runtime folds the casts away when it loads the model."""
    for tensor in graph.initializer:
        weights = numpy_helper.to_array(tensor)
        if weights.dtype == np.float32 and weights.size > 1000:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}_half"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
