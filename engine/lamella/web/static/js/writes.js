// Everything that changes the archive. It goes on whatever view is shown, and all but removal can be undone.

import { post } from "./api.js";
import { archive, refreshArchive } from "./archive.js";
import { button } from "./dom.js";
import { count } from "./format.js";
import { confirm, toast } from "./notices.js";
import { repaint } from "./paint.js";
import { go, parameter, resumed, route } from "./route.js";

const USUAL_COLUMN = "my_group";
export const groupColumn = () => parameter("column")?.trim() || USUAL_COLUMN;

export const pending = { learning: false, writes: 0 };
let queue = Promise.resolve();

/** Resolves to the answer, or to null if it failed or the user thought better of it. */
async function write(name, body) {
  try {
    const answer = await post(name, body);
    toast(answer.message);
    Object.assign(archive, answer.steps);
    return answer;
  } catch (error) {
    if (error.status !== 409) return (toast(error), null);
    const gentle = error.ungrouped
      ? [[`Only the ${count(error.ungrouped)} without a group`, { ungrouped: true }]]
      : [];
    const chosen = await confirm(
      error.message,
      [...gentle, [error.consent, { confirmed: error.message }]],
      error.final,
    );
    return chosen && write(name, { ...body, ...chosen });
  } finally {
    refreshArchive();
  }
}

/** Writes reach the server in the order of the clicks. `work` gets the answer of the write before it. */
function inTurn(work) {
  pending.writes++;
  repaint();
  return (queue = queue.then(work).finally(() => (pending.writes--, repaint())));
}

/** With what was on show at the click. */
const writer = (name) => (change) => {
  const given = { collection: archive.collection, view: route.view, ...change };
  return inTurn(() => write(name, given));
};

export const [assign, accept, removeCopies] = ["assign", "accept", "remove"].map(writer);

/** With a `view`, only a step that was made there. */
export function takeStep(way, view) {
  const waits = pending.writes > 0;
  inTurn((previous) => {
    const step = archive[way];
    // It was meant for the write on its way. If that changed nothing, an older step must stay.
    if (!step || (waits && !previous?.steps) || (view && view !== step.view)) return null;
    return write(way, { step: step.step });
  });
}

export const undoButtons = () =>
  [
    ["undo", "Undo", "Ctrl+Z"],
    ["redo", "Redo", "Ctrl+Shift+Z"],
  ].map(([way, text, keys]) =>
    button(text, () => takeStep(way), {
      disabled: !archive[way],
      title:
        archive[way] && archive[way].description + (archive[way].view === route.view ? ` (${keys})` : ""),
    }),
  );

export async function learn(options) {
  const { collection } = archive;
  pending.learning = true;
  repaint();
  const answer = await write("learn", { collection, view: route.view, ...options });
  pending.learning = false;
  repaint();
  if (!answer) return;
  const show = () => go(resumed("teach", { collection, learned: answer.metric }));
  if (route.view === "teach" && archive.collection === collection) show();
  else toast(answer.message, ["Show", show]);
}
