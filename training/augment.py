"""Makes photographs of large people look like what a surveillance camera sees."""

import cv2
import numpy as np

from dataset import HEIGHT, VEST, WIDTH, Box, Image, Sample, cut, resize

# Twice the model's input: enough detail to shrink from, and cheap to work on.
WORK_WIDTH, WORK_HEIGHT = 2 * WIDTH, 2 * HEIGHT


def augmented(sample: Sample, rng: np.random.Generator) -> Image:
    """Returns a random variation of the sample at the model's input size."""
    method = cv2.INTER_AREA if rng.random() < 0.5 else cv2.INTER_LINEAR
    crop = resize(cut(sample.image, _loosen(sample.box, rng)), WORK_WIDTH, WORK_HEIGHT, method)
    if rng.random() < 0.5:
        crop = np.ascontiguousarray(crop[:, ::-1])
    if rng.random() < 0.3:
        crop = _lean(crop, rng)
    crop = _turn_hue(crop, sample.label, rng)
    if rng.random() < 0.35:
        crop = _colour_surroundings(crop, rng)
    crop = _relight(crop, rng)
    if rng.random() < 0.45:
        return from_afar(crop, int(rng.integers(36, 110)), int(rng.integers(30, 90)))
    return resize(crop, WIDTH, HEIGHT)


def from_afar(crop: Image, height: int, quality: int) -> Image:
    """Shrinks a person to the given height, compresses them, and scales to the model's input."""
    small = resize(crop, max(8, round(height * 0.42)), height, cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), dtype=np.uint8)
    return resize(np.ascontiguousarray(decoded[:, :, ::-1]), WIDTH, HEIGHT)


def _loosen(box: Box, rng: np.random.Generator) -> Box:
    """Moves each side as a detector's error would, and sometimes cuts the legs off."""
    x1, y1, x2, y2 = box
    width, height = x2 - x1, y2 - y1
    left, right = rng.uniform(-0.1, 0.22, 2) * width
    top, bottom = rng.uniform(-0.06, 0.1, 2) * height
    if height > 2 * width and rng.random() < 0.15:
        bottom = -rng.uniform(0.1, 0.4) * height
    return (x1 - left, y1 - top, x2 + right, y2 + bottom)


def _lean(crop: Image, rng: np.random.Generator) -> Image:
    turn = cv2.getRotationMatrix2D((WORK_WIDTH / 2, WORK_HEIGHT / 2), rng.uniform(-14, 14), 1)
    return np.asarray(cv2.warpAffine(crop, turn, (WORK_WIDTH, WORK_HEIGHT), borderMode=cv2.BORDER_REFLECT), np.uint8)


def _turn_hue(crop: Image, label: int, rng: np.random.Generator) -> Image:
    """Vests keep their colour. All else takes any, with or without a vest, so that odd colours say nothing."""
    hsv = np.asarray(cv2.cvtColor(crop, cv2.COLOR_RGB2HSV), dtype=np.float32)
    hue = hsv[..., 0]
    turn = np.full(hue.shape, rng.integers(-5, 6), dtype=np.float32)
    if rng.random() < 0.3:
        like_a_vest = ((hue < 65) | (hue > 170)) & (hsv[..., 1] > 70) & (hsv[..., 2] > 90)
        turn += np.where(like_a_vest & (label == VEST), 0, rng.integers(0, 180))
    hsv[..., 0] = (hue + turn) % 180
    hsv[..., 1] *= rng.uniform(0.7, 1.3)
    return np.asarray(cv2.cvtColor(hsv.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB), dtype=np.uint8)


def _colour_surroundings(crop: Image, rng: np.random.Generator) -> Image:
    """Puts ground of one colour around the body, as seen from above: often grass, paint or rust."""
    hue = rng.integers(0, 60) if rng.random() < 0.75 else rng.integers(0, 180)
    hsv = np.array([[[hue, rng.integers(40, 240), rng.integers(70, 240)]]], dtype=np.uint8)
    grain = cv2.resize(rng.normal(1, 0.08, (24, 12)).astype(np.float32), (WORK_WIDTH, WORK_HEIGHT))
    ground = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).astype(np.float32) * grain[..., None]
    y, x = np.ogrid[-1 : 1 : WORK_HEIGHT * 1j, -1 : 1 : WORK_WIDTH * 1j]  # type: ignore[misc]
    distance = np.hypot(x / rng.uniform(0.62, 0.9), (y + 0.1) / rng.uniform(0.95, 1.2))
    outside = np.clip((distance - 0.92) / 0.16, 0, 1)[..., None]
    return np.asarray((crop * (1 - outside) + ground * outside).clip(0, 255), dtype=np.uint8)


def _relight(crop: Image, rng: np.random.Generator) -> Image:
    """Varies exposure, contrast and white balance, and adds sensor noise."""
    light = (crop.astype(np.float32) / 255) ** np.float32(rng.uniform(0.75, 1.35))
    light = (light - 0.45) * rng.uniform(0.7, 1.25) + 0.45
    light *= (rng.uniform(0.6, 1.2) * rng.uniform(0.92, 1.08, 3)).astype(np.float32)
    light += rng.standard_normal(light.shape, dtype=np.float32) * rng.uniform(0, 0.025)
    return np.asarray((light * 255).clip(0, 255), dtype=np.uint8)
