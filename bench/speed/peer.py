"""The pipeline that people build today: OpenCV capture, and NumPy around a Triton server.

Each camera has a thread that decodes and one that analyses its newest frame. Only analysed frames are converted to BGR,
and a frame's crops go to the server in one request.
"""

import argparse
import contextlib
import json
import queue
import threading
from typing import Any

import cv2
import numpy as np
import paho.mqtt.client as mqtt
import tritonclient.grpc as triton
from numpy.typing import NDArray

STREAM_FPS, ANALYSED_FPS = 25, 5
MIN_SCORE, OVERLAP, PAD = 0.45, 0.45, 114
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)

Array = NDArray[Any]


class Model:
    """One model on the server."""

    def __init__(self, address: str, name: str) -> None:
        self.client, self.name = triton.InferenceServerClient(address), name
        config = self.client.get_model_config(name).config
        self.input, self.output = config.input[0].name, config.output[0].name
        _, self.height, self.width = config.input[0].dims

    def __call__(self, batch: Array) -> Array:
        tensor = triton.InferInput(self.input, list(batch.shape), "FP32")
        tensor.set_data_from_numpy(batch)
        result: Array = self.client.infer(self.name, [tensor]).as_numpy(self.output)
        return result


class Detector(Model):
    """YOLOX, with its grid worked out once."""

    def __init__(self, address: str) -> None:
        super().__init__(address, "detector")
        cells = [(x, y, s) for s in (8, 16, 32) for y in range(self.height // s) for x in range(self.width // s)]
        self.cells = np.array(cells, np.float32)

    def people(self, frame: Array) -> list[list[int]]:
        scale = min(self.width / frame.shape[1], self.height / frame.shape[0])
        small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
        picture = np.full((self.height, self.width, 3), PAD, np.uint8)
        picture[: small.shape[0], : small.shape[1]] = small
        rows = self(np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32))[0]
        scores = rows[:, 4] * rows[:, 5]
        likely = scores >= MIN_SCORE
        rows, cells, scores = rows[likely], self.cells[likely], scores[likely]
        sizes = np.exp(rows[:, 2:4]) * cells[:, 2:] / scale
        corners = (rows[:, :2] + cells[:, :2]) * cells[:, 2:] / scale - sizes / 2
        kept = cv2.dnn.NMSBoxes(np.hstack([corners, sizes]).tolist(), scores.tolist(), MIN_SCORE, OVERLAP)
        limits = [frame.shape[1], frame.shape[0]] * 2
        boxes = np.clip(np.hstack([corners, corners + sizes])[list(kept)], 0, limits).astype(int).tolist()
        return [box for box in boxes if box[2] > box[0] and box[3] > box[1]]


def classify(classifier: Model, frame: Array, boxes: list[list[int]]) -> list[int]:
    if not boxes:
        return []
    crops = np.stack(
        [cv2.resize(frame[y1:y2, x1:x2], (classifier.width, classifier.height)) for x1, y1, x2, y2 in boxes]
    )
    batch = np.ascontiguousarray(((crops[..., ::-1] - MEAN) / STD).transpose(0, 3, 1, 2))
    classes: list[int] = classifier(batch).argmax(1).tolist()
    return classes


def capture(url: str, newest: queue.Queue[tuple[int, Array]]) -> None:
    # More decoding threads would only add delay.
    video = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    index = 0
    while video.grab():
        if index % (STREAM_FPS // ANALYSED_FPS) == 0:
            frame = video.retrieve()[1]
            with contextlib.suppress(queue.Empty):
                newest.get_nowait()
            newest.put((index, frame))
        index += 1


def analyse(name: str, newest: queue.Queue[tuple[int, Array]], server: str, broker: mqtt.Client) -> None:
    detector, classifier = Detector(server), Model(server, "classifier")
    while True:
        index, frame = newest.get()
        boxes = detector.people(frame)
        people = [
            {"box": box, "class": kind} for box, kind in zip(boxes, classify(classifier, frame, boxes), strict=True)
        ]
        broker.publish(f"hivis/peer/{name}/detections", json.dumps({"pts": index / STREAM_FPS, "people": people}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="Triton's gRPC address")
    parser.add_argument("broker", help="HOST:PORT")
    parser.add_argument("cameras", nargs="+", help="NAME=URL")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    broker = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    host, port = arguments.broker.split(":")
    broker.connect(host, int(port))
    for camera in arguments.cameras:
        name, url = camera.split("=", 1)
        newest: queue.Queue[tuple[int, Array]] = queue.Queue(1)
        threading.Thread(target=capture, args=(url, newest), daemon=True).start()
        threading.Thread(target=analyse, args=(name, newest, arguments.server, broker), daemon=True).start()
    broker.loop_forever()


if __name__ == "__main__":
    main()
