"""Stands in for Triton's ONNX Runtime backend, which the server in nvidia-pytriton lacks."""

import json
import os
import sys
from pathlib import Path
from typing import Any

sys.path.append(os.environ["PYTHONPATH"])  # the server's embedded Python ignores it

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    """Runs the requests that the server has gathered as one batch."""

    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self.inputs = [port["name"] for port in config["input"]]
        self.outputs = [port["name"] for port in config["output"]]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self.session = onnxruntime.InferenceSession(path, options)

    def execute(self, requests: list[Any]) -> list[Any]:
        pieces = {
            name: [triton.get_input_tensor_by_name(request, name).as_numpy() for request in requests]
            for name in self.inputs
        }
        results = self.session.run(self.outputs, {name: np.concatenate(each) for name, each in pieces.items()})
        cuts = np.cumsum([len(piece) for piece in pieces[self.inputs[0]]])[:-1]
        return [
            triton.InferenceResponse([triton.Tensor(*pair) for pair in zip(self.outputs, share, strict=True)])
            for share in zip(*(np.split(result, cuts) for result in results), strict=True)
        ]
