"""What happens to pictures between the microscope and an archive."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.instruments import as_jpeg, halved, with_bar


def rebalanced(image: Image.Image, gains: tuple[float, float, float] = (1.1, 1, 0.9)) -> Image.Image:
    return Image.fromarray(np.uint8(np.rint(np.asarray(image.convert("RGB")) * gains).clip(0, 255)))


def marked(image: Image.Image, random: np.random.Generator) -> Image.Image:
    """As in a paper's figure: with at least one of a scale bar, a letter and a border."""
    image, (width, height) = image.copy(), image.size
    draw = ImageDraw.Draw(image)
    ink, ground = ("white", "black") if random.random() < 0.7 else ("black", "white")
    has_bar, has_letter, has_border = random.random(3) < 0.7
    if has_bar or not (has_letter or has_border):
        length, y = width * random.uniform(0.15, 0.28), 0.94 * height
        x = 0.04 * width if random.random() < 0.4 else 0.96 * width - length
        if random.random() < 0.4:
            draw.rectangle((x - 6, y - 0.085 * height, x + length + 6, y + 0.035 * height), ground)
        draw.rectangle((x, y, x + length, y + 0.015 * height), ink)
        label = f"{random.choice([1, 2, 5, 10, 20, 50])} um"
        draw.text((x + length / 2, y - 4), label, ink, ImageFont.load_default(0.06 * height), "mb")
    if has_letter:
        if random.random() < 0.4:
            draw.rectangle((0.02 * width, 0.02 * height, 0.13 * width, 0.15 * height), ground)
        letter = f"({random.choice(list('abcdef'))})"
        draw.text((0.075 * width, 0.085 * height), letter, ink, ImageFont.load_default(0.1 * height), "mm")
    if has_border:
        colour, depth = str(random.choice(["black", "white"])), int(random.integers(3, 14))
        draw.rectangle((0, 0, width - 1, height - 1), outline=colour, width=depth)
    return image


def _with_bar(image: Image.Image) -> Image.Image:
    whole = with_bar(image.convert("L"), round(0.1 * image.height), 0, text=True).convert(image.mode)
    whole.paste(image)
    return whole


ALTERATIONS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "bar appended": _with_bar,
    "half size": halved,
    "gamma 0.7": lambda image: image.point(lambda level: round(255 * (level / 255) ** 0.7)),
    "rotated 90": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "JPEG 75": as_jpeg,
    "marked": lambda image: marked(image, np.random.default_rng(int(np.asarray(image).sum()))),
    "white balance": rebalanced,
}
