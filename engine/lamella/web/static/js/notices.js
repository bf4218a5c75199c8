// Errors, waiting and questions.

import { fill, h } from "./dom.js";

const TOAST_MILLISECONDS = 8000;
let timer;

export function toast(error) {
  const element = document.getElementById("toast");
  fill(element, error.message).hidden = false;
  clearTimeout(timer);
  timer = setTimeout(() => (element.hidden = true), TOAST_MILLISECONDS);
}

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const empty = (...message) => h("p.empty", message);
export const waiting = (message) => h("p.empty.waiting", message);

/** Put what `make` resolves to, or its error, in the element. The old content dims meanwhile. */
export async function load(element, signal, make) {
  element.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await make();
  } catch (error) {
    content = problem(error);
  }
  if (signal.aborted) return;
  fill(element, content).removeAttribute("aria-busy");
}

/** Run a button's action once at a time, and report its failure. */
export async function act(button, action) {
  button.disabled = true;
  button.classList.add("waiting");
  try {
    await action();
  } catch (error) {
    toast(error);
  }
  button.disabled = false;
  button.classList.remove("waiting");
}

export function ask(question, consent) {
  return new Promise((resolve) => {
    const dialog = h(
      "dialog",
      { onclose: () => (dialog.remove(), resolve(dialog.returnValue === "yes")) },
      h("p", question),
      h(
        ".buttons",
        h("button", { onclick: () => dialog.close(), autofocus: true }, "Cancel"),
        h("button.primary", { onclick: () => dialog.close("yes") }, consent),
      ),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
}
