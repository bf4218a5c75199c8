// Everything that changes the archive. It goes on whatever view is shown, and all of it can be undone.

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
    return answer;
  } catch (error) {
    if (error.status !== 409) return (toast(error), null);
    const gentle = error.ungrouped
      ? [[`Only the ${count(error.ungrouped)} without a group`, { ungrouped: true }]]
      : [];
    const chosen = await confirm(error.message, [...gentle, [error.consent, { confirmed: error.message }]]);
    return chosen && write(name, { ...body, ...chosen });
  } finally {
    refreshArchive();
  }
}

/** Writes reach the server in the order of the clicks, each with what was on show at its click. */
function inTurn(name, body) {
  const given = { collection: archive.collection, ...body };
  pending.writes++;
  repaint();
  return (queue = queue.then(() => write(name, given)).finally(() => pending.writes--));
}

export const assign = (change) => inTurn("assign", change);

export const accept = (change) => inTurn("accept", change);

export function takeStep(way) {
  if (archive[way] && !pending.writes) inTurn(way, { step: archive[way].step });
}

export const undoButtons = () =>
  [
    ["undo", "Undo", "Ctrl+Z"],
    ["redo", "Redo", "Ctrl+Shift+Z"],
  ].map(([way, text, keys]) =>
    button(text, () => takeStep(way), {
      disabled: !archive[way],
      title: archive[way] && `${archive[way].description} (${keys})`,
    }),
  );

export async function learn(options) {
  const { collection } = archive;
  pending.learning = true;
  repaint();
  const answer = await write("learn", { collection, ...options });
  pending.learning = false;
  repaint();
  if (!answer) return;
  const show = () => go(resumed("teach", { collection, learned: answer.metric }));
  if (route.view === "teach" && archive.collection === collection) show();
  else toast(answer.message, ["Show", show]);
}
