// A file that is dropped, pasted or chosen becomes a query.

import { get, request } from "./api.js";
import { h } from "./dom.js";
import { act } from "./notices.js";
import { go, link } from "./route.js";

export function acceptFiles() {
  const button = document.getElementById("open-file");
  const veil = document.getElementById("drop");
  const search = (file) =>
    file &&
    act(button, async () => {
      const { upload } = await (
        await request("upload", { name: file.name }, { method: "POST", body: file })
      ).json();
      await get("item", { upload }); // A file that cannot be read should leave the view as it is.
      go(link("neighbours", { upload, name: file.name }));
    });

  button.onclick = () =>
    h("input", { type: "file", onchange: ({ target }) => search(target.files[0]) }).click();
  addEventListener("paste", (event) => search(event.clipboardData.files[0]));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = false;
  });
  addEventListener("dragleave", (event) => (veil.hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    veil.hidden = true;
    search(event.dataTransfer.files[0]);
  });
}
