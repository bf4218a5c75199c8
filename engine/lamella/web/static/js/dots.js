// Draws any number of dots on an empty canvas.

import { clamp } from "./dom.js";

const ROUND_DOTS_UP_TO = 8000;

/** Each layer holds x, y, x, y, ... and has one colour. */
export function drawDots(context, layers, colours) {
  const count = layers.reduce((total, layer) => total + layer.length / 2, 0);
  const radius = clamp(130 / Math.sqrt(count), 0.8, 4.5);
  (count <= ROUND_DOTS_UP_TO ? drawDiscs : writePixels)(context, layers, colours, radius);
}

function drawDiscs(context, layers, colours, radius) {
  layers.forEach((layer, index) => {
    context.fillStyle = colours[index];
    for (let at = 0; at < layer.length; at += 2) {
      context.beginPath();
      context.arc(layer[at], layer[at + 1], radius, 0, 2 * Math.PI);
      context.fill();
    }
  });
}

/** A drawing call for each of 100,000 dots would take longer than a frame. */
function writePixels(context, layers, colours, radius) {
  const { width, height } = context.canvas;
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const side = Math.round(2 * radius * devicePixelRatio);
  const ratio = devicePixelRatio;
  layers.forEach((layer, index) => {
    const pixel = asPixel(colours[index]);
    for (let at = 0; at < layer.length; at += 2) {
      const left = Math.floor((layer[at] - radius) * ratio);
      const top = Math.floor((layer[at + 1] - radius) * ratio);
      if (left < 0 || top < 0 || left + side > width || top + side > height) continue;
      for (let y = top; y < top + side; y++) {
        for (let x = left; x < left + side; x++) pixels[y * width + x] = pixel;
      }
    }
  });
  context.putImageData(image, 0, 0);
}

const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

function asPixel(colour) {
  swatch.fillStyle = colour;
  swatch.fillRect(0, 0, 1, 1);
  return new Uint32Array(swatch.getImageData(0, 0, 1, 1).data.buffer)[0];
}
