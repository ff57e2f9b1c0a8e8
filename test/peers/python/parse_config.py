"""Parses a config.pbtxt with Triton's own schema, and prints it as JSON."""

import sys
from pathlib import Path

from google.protobuf import json_format, text_format
from tritonclient.grpc import model_config_pb2

if __name__ == "__main__":
    config = text_format.Parse(Path(sys.argv[1]).read_text(), model_config_pb2.ModelConfig())
    print(json_format.MessageToJson(config))
