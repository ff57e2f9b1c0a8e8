"""Writes DETR's ONNX graph, with no weights in it.

Each initializer points, as external data, at its bytes in the hub's unchanged model.safetensors, so users download
the makers' file and need no Python. Batch, height and width are free. The result is checked against transformers.
"""

import argparse
import json
import os
import shutil
import struct
import tempfile
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["USE_HUB_KERNELS"] = "0"

import numpy as np
import onnx
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from transformers import DetrForObjectDetection

REPOSITORY = "facebook/detr-resnet-50"
WEIGHTS = "model.safetensors"
BACKBONE = "model.backbone.conv_encoder.model"
MODEL_WIDTH, HEADS, LAYERS, QUERIES, CLASSES = 256, 8, 6, 100, 92


class Graph:
    """Collects nodes, and the weights that they name."""

    def __init__(self, weights: Path) -> None:
        with weights.open("rb") as file:
            (length,) = struct.unpack("<Q", file.read(8))
            self.index = json.loads(file.read(length))
        self.data_start = 8 + length
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.int64) -> str:
        name = f"c{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.array(value, dtype=dtype), name))
        return name

    def weight(self, name: str) -> str:
        entry = self.index[name]
        start, end = entry["data_offsets"]
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": WEIGHTS, "offset": self.data_start + start, "length": end - start}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.initializers.append(tensor)
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape))

    def linear(self, x: str, name: str) -> str:
        matrix = self.op("Transpose", self.weight(f"{name}.weight"))
        return self.op("Add", self.op("MatMul", x, matrix), self.weight(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def conv(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        side = self.index[f"{conv}.weight"]["shape"][-1]
        x = self.op("Conv", x, self.weight(f"{conv}.weight"), strides=[stride] * 2, pads=[side // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.op("BatchNormalization", x, *(self.weight(f"{norm}.{part}") for part in parts))


def resnet50(g: Graph, x: str) -> str:
    x = g.op("Relu", g.conv(x, f"{BACKBONE}.conv1", f"{BACKBONE}.bn1", stride=2))
    x = g.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate((3, 4, 6, 3), start=1):
        for block in range(blocks):
            at = f"{BACKBONE}.layer{stage}.{block}"
            stride = 2 if block == 0 and stage > 1 else 1
            y = g.op("Relu", g.conv(x, f"{at}.conv1", f"{at}.bn1"))
            y = g.op("Relu", g.conv(y, f"{at}.conv2", f"{at}.bn2", stride))
            y = g.conv(y, f"{at}.conv3", f"{at}.bn3")
            if block == 0:
                x = g.conv(x, f"{at}.downsample.0", f"{at}.downsample.1", stride)
            x = g.op("Relu", g.op("Add", x, y))
    return x


def positions(g: Graph, features: str) -> str:
    """The sine encoding of each cell's row, then column: [1, cells, MODEL_WIDTH]."""
    channel = np.arange(MODEL_WIDTH // 2)
    frequency = 2 * np.pi / 10000 ** (channel // 2 * 2 / channel.size)
    size = g.op("Shape", features, start=2)
    ones = g.op("Expand", g.constant(1, np.float32), size)
    halves = []
    for axis in (0, 1):
        count = g.op("Cast", g.op("Gather", size, g.constant(axis)), to=TensorProto.FLOAT)
        place = g.reshape(g.op("Div", g.op("CumSum", ones, g.constant(axis)), count), 1, -1, 1)
        angle = g.op("Mul", place, g.constant(frequency, np.float32))
        # Odd channels hold the cosine, which is the sine a quarter turn on.
        halves.append(g.op("Sin", g.op("Add", angle, g.constant(channel % 2 * np.pi / 2, np.float32))))
    return g.op("Concat", *halves, axis=2)


def attend(g: Graph, x: str, queries: str, keys: str, values: str, name: str) -> str:
    """One attention block on x, with its residual and norm."""

    def heads(source: str, projection: str, order: list[int]) -> str:
        split = g.reshape(g.linear(source, f"{name}.{projection}_proj"), 0, 0, HEADS, MODEL_WIDTH // HEADS)
        return g.op("Transpose", split, perm=order)

    scaled = g.op("Mul", heads(queries, "q", [0, 2, 1, 3]), g.constant((MODEL_WIDTH // HEADS) ** -0.5, np.float32))
    attention = g.op("Softmax", g.op("MatMul", scaled, heads(keys, "k", [0, 2, 3, 1])))
    mixed = g.op("Transpose", g.op("MatMul", attention, heads(values, "v", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    update = g.linear(g.reshape(mixed, 0, 0, MODEL_WIDTH), f"{name}.out_proj")
    return g.norm(g.op("Add", x, update), f"{name}_layer_norm")


def self_attend(g: Graph, x: str, position: str, layer: str) -> str:
    placed = g.op("Add", x, position)
    return attend(g, x, placed, placed, x, f"{layer}.self_attn")


def feed_forward(g: Graph, x: str, layer: str) -> str:
    update = g.linear(g.op("Relu", g.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
    return g.norm(g.op("Add", x, update), f"{layer}.final_layer_norm")


def build(weights: Path) -> onnx.ModelProto:
    g = Graph(weights)
    projection = [g.weight(f"model.input_projection.{part}") for part in ("weight", "bias")]
    features = g.op("Conv", resnet50(g, "pixel_values"), *projection)
    position = positions(g, features)
    memory = g.op("Transpose", g.reshape(features, 0, MODEL_WIDTH, -1), perm=[0, 2, 1])
    for layer in (f"model.encoder.layers.{i}" for i in range(LAYERS)):
        memory = feed_forward(g, self_attend(g, memory, position, layer), layer)

    keys, query = g.op("Add", memory, position), g.weight("model.query_position_embeddings.weight")
    shape = g.op("Concat", g.op("Shape", memory, end=1), g.constant([QUERIES, MODEL_WIDTH]), axis=0)
    x = g.op("Expand", g.constant(0, np.float32), shape)
    for layer in (f"model.decoder.layers.{i}" for i in range(LAYERS)):
        x = self_attend(g, x, query, layer)
        x = feed_forward(g, attend(g, x, g.op("Add", x, query), keys, memory, f"{layer}.encoder_attn"), layer)
    x = g.norm(x, "model.decoder.layernorm")

    g.op("Identity", g.linear(x, "class_labels_classifier"), name="logits")
    for i in range(2):
        x = g.op("Relu", g.linear(x, f"bbox_predictor.layers.{i}"))
    g.op("Sigmoid", g.linear(x, "bbox_predictor.layers.2"), name="pred_boxes")

    def port(name: str, *dims: str | int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *dims])

    outputs = [port("logits", QUERIES, CLASSES), port("pred_boxes", QUERIES, 4)]
    graph = helper.make_graph(g.nodes, "detr", [port("pixel_values", 3, "height", "width")], outputs, g.initializers)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def largest_difference(model: onnx.ModelProto, weights: Path) -> float:
    """Runs the graph and the makers' implementation on one random batch."""
    pixels = np.random.default_rng(1).standard_normal((2, 3, 384, 512), dtype=np.float32)
    with torch.no_grad():
        expected = DetrForObjectDetection.from_pretrained(REPOSITORY)(torch.from_numpy(pixels))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(weights, Path(folder, WEIGHTS))
        Path(folder, "detr.onnx").write_bytes(model.SerializeToString())
        logits, boxes = onnxruntime.InferenceSession(Path(folder, "detr.onnx")).run(None, {"pixel_values": pixels})
    return float(max(abs(logits - expected.logits.numpy()).max(), abs(boxes - expected.pred_boxes.numpy()).max()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="ONNX file to write")
    out = parser.parse_args().out
    weights = Path(hf_hub_download(REPOSITORY, WEIGHTS))
    model = build(weights)
    difference = largest_difference(model, weights)
    if difference > 1e-3:
        raise SystemExit(f"the graph differs from transformers by {difference}")
    out.write_bytes(model.SerializeToString())
    print(f"wrote {out}; it differs from transformers by at most {difference:.1e}")


if __name__ == "__main__":
    main()
