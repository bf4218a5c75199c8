// Decides when the page is drawn, so that a click means what the user saw when it began.

const SLIP = 6; // Pixels. A pointer that has moved less is where it was.
const LONGEST_PRESS = 1500;
const REACTION = 450; // Milliseconds. Nobody aims at something that appeared more recently.
const CONTROLS = "a, button, summary, canvas, [data-id]";

let painter, due, pressed, timer, lastClick;
let paintedAt = 0;

export function startPainting(paint) {
  painter = paint;
  repaint();
}

/** Draw the page again, soon and once. While a button is down, that waits for the click. */
export function repaint() {
  if (due) return;
  due = true;
  queueMicrotask(paintIfDue);
}

function paintIfDue() {
  if (!due || pressed || !painter) return;
  due = false;
  painter();
  paintedAt = performance.now();
}

function resume() {
  pressed = null;
  paintIfDue();
}

function release(delay = 0) {
  clearTimeout(timer);
  timer = setTimeout(resume, delay);
}

const slipped = (from, to) => Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) > SLIP;
const listen = (name, listener) => addEventListener(name, listener, { capture: true });

listen("pointerdown", (event) => {
  if (event.button !== 0 || event.target.closest("select")) return; // An open list keeps its pointerup.
  pressed = event;
  release(LONGEST_PRESS);
});
listen("pointermove", (event) => {
  if (pressed && slipped(pressed, event)) release();
  if (lastClick && slipped(lastClick, event)) lastClick = null;
});
listen("pointerup", (event) => release(event.pointerType === "mouse" ? 0 : 100)); // A tap's click comes later.
// After its handlers. A checkbox has yet to report its change.
addEventListener("click", (event) => event.target.closest("a, button") && resume());
listen("pointercancel", () => release());
listen("scroll", (event) => pressed?.target === event.target && release());

// The second click of a double click would land on whatever the first one has brought under the pointer.
listen("click", (event) => {
  if (!event.detail) return; // From the keyboard.
  const control = event.target.closest("label") ?? event.target.closest(CONTROLS);
  const { clientX, clientY } = event;
  const unmoved = lastClick && !slipped(lastClick, event);
  if (unmoved && control !== lastClick.control && performance.now() - paintedAt < REACTION) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastClick = { clientX, clientY, control };
  }
});
