// A canvas of points that pans, zooms and selects. Where there is room, points show as their pictures.

import { archive } from "./archive.js";
import { pictureAddress, SIDES, tileAspect } from "./cards.js";
import { clamp, follow } from "./dom.js";
import { drawDots } from "./dots.js";
import { encloses, outlineOf } from "./lasso.js";

const MARGIN = 56;
const PICTURE_SIDE = 44; // Of a square of the picture's area.
const KEPT_PICTURES = 1500;
const REACH = 14; // How near the pointer must be to a dot.
const SMALLEST_DRAG = 4;
const SETTLE_DELAY = 150;
const [GROUND, FILTERED_OUT, HIGHLIGHT] = ["#161a21", "#262c36", "#ffffff"];

export class Scatter {
  points = { ids: [], x: [], y: [] };
  style = { palette: [] };
  images = new Map();
  pictured = [];

  constructor(canvas, listeners) {
    this.listeners = listeners;
    this.element = canvas;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => event.buttons || this.hover(event);
    canvas.onpointerleave = () => listeners.onHover(null);
    canvas.addEventListener("wheel", (event) => this.zoom(event), { passive: false });
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  /** Called whenever the page is drawn. Most times nothing here has changed. */
  show(style) {
    if (Object.entries(style).every(([name, value]) => this.style[name] === value)) return;
    const span = (values) => 2 * values.reduce((most, value) => Math.max(most, value - 0.5), 0.005);
    const [x, y, zoom] = style.camera?.split(",").map(Number) ?? [];
    this.camera = Number.isFinite(x + y) && zoom > 0 ? { x, y, zoom } : { x: 0.5, y: 0.5, zoom: 1 };
    this.style = style;
    this.points = style.points;
    this.spans = [span(this.points.x), span(this.points.y)];
    this.marked = this.points.ids.indexOf(style.marked);
    this.redraw();
  }

  /** Screen pixels to a unit of the map. */
  get scale() {
    const { clientWidth, clientHeight } = this.element;
    const fitting = Math.min(
      (clientWidth - 2 * MARGIN) / this.spans[0],
      (clientHeight - 2 * MARGIN) / this.spans[1],
    );
    return this.camera.zoom * Math.max(fitting, 1);
  }

  /** Call `visit(index, x, y)` for each point on the screen. */
  eachVisible(visit) {
    const {
      points: { x, y },
      camera,
      scale,
    } = this;
    const { clientWidth: width, clientHeight: height } = this.element;
    for (let index = 0; index < x.length; index++) {
      const left = (x[index] - camera.x) * scale + width / 2;
      const top = (y[index] - camera.y) * scale + height / 2;
      if (left > -MARGIN && top > -MARGIN && left < width + MARGIN && top < height + MARGIN)
        visit(index, left, top);
    }
  }

  passes(index) {
    return !this.style.matches || this.style.matches[index];
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (this.element.clientWidth && this.element.clientHeight && this.style.palette.length) this.draw();
    });
  }

  draw() {
    const {
      element,
      points: { ids },
      style: { palette, shades, selected },
    } = this;
    element.width = element.clientWidth * devicePixelRatio;
    element.height = element.clientHeight * devicePixelRatio;
    const context = element.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);

    // From the bottom up: rare colours and the selection must not drown among the others.
    const colours = [FILTERED_OUT, ...palette.toReversed(), HIGHLIGHT];
    const layers = colours.map(() => []);
    let markedAt;
    this.eachVisible((index, x, y) => {
      const picked = selected.size && selected.has(ids[index]);
      const layer = picked
        ? colours.length - 1
        : this.passes(index)
          ? palette.length - (shades?.[index] ?? 0)
          : 0;
      layers[layer].push(x, y);
      if (index === this.marked) markedAt = [x, y];
    });
    drawDots(context, layers, colours);
    this.pictured = this.style.pictures ? this.placePictures() : [];
    for (const place of this.pictured) this.drawPicture(context, place);

    context.strokeStyle = HIGHLIGHT;
    context.lineWidth = 2;
    if (markedAt) {
      context.beginPath();
      context.arc(...markedAt, this.style.pictures ? PICTURE_SIDE : 12, 0, 2 * Math.PI);
      context.stroke();
    }
    if (this.stroke) {
      context.beginPath();
      for (const point of outlineOf(this.stroke)) context.lineTo(...point);
      context.closePath();
      context.stroke();
    }
  }

  /** First come, first placed, so that the same pictures stay while the map moves. */
  placePictures() {
    const [width, height] = [0.5, -0.5].map((power) => PICTURE_SIDE * tileAspect() ** power);
    const [places, taken] = [[], new Map()];
    const cellOf = (x, y) => Math.floor(x / (width + 5)) * 4096 + Math.floor(y / (height + 5));
    const around = [0, -1, 1, -4096, 4096, -4097, -4095, 4095, 4097];
    const place = (index, x, y) => {
      const cell = cellOf(x, y);
      const overlaps = (other) =>
        other && Math.abs(other.x - x) < width + 5 && Math.abs(other.y - y) < height + 5;
      if (taken.has(cell) || around.some((step) => overlaps(taken.get(cell + step)))) return;
      places.push({ index, x, y, width, height });
      taken.set(cell, places.at(-1));
    };
    if (this.marked >= 0) this.eachVisible((index, x, y) => index === this.marked && place(index, x, y));
    this.eachVisible((index, x, y) => this.passes(index) && place(index, x, y));
    return places;
  }

  drawPicture(context, { index, x, y, width, height }) {
    const id = this.points.ids[index];
    if (!this.images.has(id) && !this.moving) {
      if (this.images.size > KEPT_PICTURES) this.images.delete(this.images.keys().next().value);
      const src = pictureAddress({ collection: archive.collection, id }, { side: SIDES.small });
      this.images.set(id, Object.assign(new Image(), { src, onload: () => this.redraw() }));
    }
    const image = this.images.get(id);
    if (!image?.complete || !image.naturalWidth) return;
    const box = [x - width / 2, y - height / 2, width, height];
    const fit = Math.min(width / image.naturalWidth, height / image.naturalHeight);
    const [across, down] = [image.naturalWidth * fit, image.naturalHeight * fit];
    context.fillStyle = GROUND;
    context.fillRect(...box);
    context.imageSmoothingQuality = "high";
    context.drawImage(image, x - across / 2, y - down / 2, across, down);
    const { selected } = this.style;
    context.strokeStyle = selected.has(id) ? HIGHLIGHT : this.style.palette[this.style.shades?.[index] ?? 0];
    context.lineWidth = selected.has(id) ? 4 : 2;
    context.strokeRect(...box);
  }

  idAt({ offsetX, offsetY }) {
    const covers = ({ x, y, width, height }) =>
      Math.abs(x - offsetX) < width / 2 && Math.abs(y - offsetY) < height / 2;
    let found = this.pictured.find(covers)?.index;
    let least = found == null ? REACH ** 2 : 0;
    this.eachVisible((index, x, y) => {
      const square = (x - offsetX) ** 2 + (y - offsetY) ** 2;
      if (square < least && this.passes(index)) [found, least] = [index, square];
    });
    return this.points.ids[found];
  }

  hover(event) {
    if (!this.spans) return;
    const id = this.idAt(event);
    this.element.classList.toggle("pointing", id != null);
    this.listeners.onHover(id, event.offsetX, event.offsetY);
  }

  press(down) {
    if (down.button !== 0 || !this.spans) return;
    const { camera, scale } = this;
    const { offsetX: startX, offsetY: startY } = down;
    let dragged = false;
    const move = ({ offsetX, offsetY }) => {
      const [dx, dy] = [offsetX - startX, offsetY - startY];
      if (!(dragged ||= Math.hypot(dx, dy) > SMALLEST_DRAG)) return;
      if (down.shiftKey || this.style.lasso) (this.stroke ??= [[startX, startY]]).push([offsetX, offsetY]);
      else this.moveTo({ ...camera, x: camera.x - dx / scale, y: camera.y - dy / scale });
      this.redraw();
    };
    follow(down, move, (up) => {
      const id = dragged ? null : this.idAt(up);
      if (this.stroke) this.selectEnclosed();
      else if (id != null) this.listeners.onClick(id, down);
    });
  }

  selectEnclosed() {
    const [outline, ids] = [outlineOf(this.stroke), []];
    this.eachVisible(
      (index, x, y) => this.passes(index) && encloses(outline, x, y) && ids.push(this.points.ids[index]),
    );
    this.stroke = null;
    this.listeners.onSelect(ids);
  }

  zoom(event) {
    event.preventDefault();
    if (!this.spans) return;
    const { camera, scale } = this;
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const zoom = clamp(camera.zoom * Math.exp(-pixels / 400), 0.5, 2000);
    // The point under the pointer stays where it is.
    const shift = (1 - camera.zoom / zoom) / scale;
    const [dx, dy] = [
      event.offsetX - this.element.clientWidth / 2,
      event.offsetY - this.element.clientHeight / 2,
    ];
    this.moveTo({ x: camera.x + dx * shift, y: camera.y + dy * shift, zoom });
  }

  moveTo(camera) {
    this.camera = camera;
    this.style = {
      ...this.style,
      camera: [camera.x, camera.y, camera.zoom].map((value) => value.toFixed(5)).join(),
    };
    this.listeners.onMove(this.style.camera);
    this.listeners.onHover(null);
    clearTimeout(this.moving);
    this.moving = setTimeout(() => ((this.moving = null), this.redraw()), SETTLE_DELAY);
    this.redraw();
  }
}
