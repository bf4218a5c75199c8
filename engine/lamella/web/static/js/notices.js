// Errors, waiting, news and questions.

import { button, h, quiet } from "./dom.js";
import { repaint } from "./paint.js";

const TOAST_MILLISECONDS = 9000;
let news, timer, question;

/** `action` is [text, onclick]. */
export function toast(message, action) {
  news = { message: message.message ?? message, failed: message instanceof Error, action };
  clearTimeout(timer);
  timer = setTimeout(() => ((news = null), repaint()), TOAST_MILLISECONDS + 30 * news.message.length);
  repaint();
}

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const empty = (...message) => h("p.empty", message);
export const waiting = (message) => h("p.empty.waiting", message);
export const banners = (notes = []) => notes.map((note) => h("p.banner", { role: "status" }, note));

/** What `show` makes of an answer, or its error. The last one stays, dimmed, while the next is on its way. */
export function shown(selector, { value, given, error, busy }, show, properties) {
  const content = error ? problem(error) : value ? show(value, given) : waiting("");
  return h(selector, { "aria-busy": busy && "true", ...properties }, content);
}

/** Resolves to the value of the chosen answer, each of which is [text, value], or to null. */
export function confirm(text, answers, final) {
  return new Promise((resolve) => {
    question = { text, answers, final, reply: (value) => ((question = null), repaint(), resolve(value)) };
    repaint();
  });
}

export function notices() {
  const act = () => (news?.action[1](), (news = null), repaint());
  return [
    news &&
      h(
        ".toast",
        { id: "toast", class: news.failed && "failed", role: news.failed ? "alert" : "status" },
        news.message,
        news.action && quiet(news.action[0], act),
      ),
    question && dialog(question),
  ];
}

function dialog({ text, answers, final, reply }) {
  return h(
    "dialog",
    { key: text, onclose: () => reply(null), placed: (element, isNew) => isNew && element.showModal() },
    h("p", text),
    final
      ? h("p.worse", "This cannot be undone.")
      : h("p.hint", "Undo takes it back, for as long as the server runs."),
    h(
      ".buttons",
      button("Cancel", () => reply(null), { autofocus: true }),
      answers.map(([label, value]) => button(label, () => reply(value))),
    ),
  );
}
