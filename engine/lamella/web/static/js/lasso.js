// The outline that a drag on the map draws.

/** A nearly straight stroke encloses nothing, so it stands for the box of which it is the diagonal. */
export function outlineOf(stroke) {
  const [[left, top], [right, bottom]] = [stroke[0], stroke.at(-1)];
  const span = Math.hypot(right - left, bottom - top);
  const offLine = ([x, y]) => Math.abs((x - left) * (bottom - top) - (y - top) * (right - left)) / span;
  const straight = stroke.every((point) => offLine(point) < 0.08 * span);
  return straight
    ? [
        [left, top],
        [right, top],
        [right, bottom],
        [left, bottom],
      ]
    : stroke;
}

/** By the winding number, so that a loop that overshoots its start still holds all that it went round. */
export function encloses(outline, x, y) {
  let winding = 0;
  let [fromX, fromY] = outline.at(-1);
  for (const [toX, toY] of outline) {
    const crosses = fromY <= y !== toY <= y && x < fromX + ((y - fromY) * (toX - fromX)) / (toY - fromY);
    if (crosses) winding += toY > fromY ? 1 : -1;
    [fromX, fromY] = [toX, toY];
  }
  return winding !== 0;
}
