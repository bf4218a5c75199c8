// Files that are dropped, pasted or chosen become queries.

import { address, request } from "./api.js";
import { send } from "./archive.js";
import { button, h, isTextBox } from "./dom.js";
import { count } from "./format.js";
import { toast } from "./notices.js";
import { repaint } from "./paint.js";
import { fresh, go } from "./route.js";

const MOST_FILES = 50;
const LARGEST_FILE = 100e6;
let hovering, sending;

export const fileName = (upload) => upload.slice(upload.indexOf("/") + 1);

export function fileButton() {
  const choose = () => {
    const onchange = ({ target }) => search([...target.files]);
    Object.assign(document.createElement("input"), { type: "file", multiple: true, onchange }).click();
  };
  return button("Search with a file…", choose, {
    id: "open-file",
    disabled: sending,
    class: sending && "waiting",
  });
}

export const dropVeil = () => hovering && h(".drop", "Drop files to find what is like them");

/** `listing` resolves to the files. */
async function search(listing) {
  sending = true;
  repaint();
  try {
    const files = (await listing).filter(({ name }) => !name.startsWith("."));
    const large = files.find(({ size }) => size > LARGEST_FILE);
    if (large)
      throw new Error(
        `${large.name} is over the page's limit of ${LARGEST_FILE / 1e6} MB. Use \`lamella nearest\`.`,
      );
    if (!files.length || files.length > MOST_FILES)
      throw new Error(
        `That makes ${count(files.length)} files, and the page searches with 1 to ${MOST_FILES}. To add a folder to the archive, use \`lamella ingest\`.`,
      );
    const drop = crypto.randomUUID().replaceAll("-", "").slice(0, 12);
    const tokens = [];
    for (const file of files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })))
      tokens.push((await (await request(address("upload", { drop, name: file.name }), file)).json()).upload);
    const { collection, uploads } = await send("dropped", { uploads: tokens });
    go(fresh("neighbours", { collection, upload: uploads[0], files: uploads.length > 1 ? uploads : null }));
  } catch (error) {
    toast(error);
  }
  sending = false;
  repaint();
}

/** A folder stands for the files directly in it. */
async function filesOf(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (!entry?.isDirectory) return file ?? [];
  const [reader, entries] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;)
    entries.push(...batch);
  return Promise.all(
    entries.filter(({ isFile }) => isFile).map((each) => new Promise((...settle) => each.file(...settle))),
  );
}

function hover(now) {
  if (hovering !== now) repaint();
  hovering = now;
}

addEventListener("paste", ({ target, clipboardData: { files, types } }) => {
  // A spreadsheet copies its cells as text, as HTML and as a picture too.
  const cells = types.includes("text/plain") && types.includes("text/html");
  if (files.length && !cells && !isTextBox(target)) search([...files]);
});
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  hover(true);
});
addEventListener("dragleave", (event) => event.relatedTarget || hover(false));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  hover(false);
  search(Promise.all([...event.dataTransfer.items].map(filesOf)).then((found) => found.flat()));
});
