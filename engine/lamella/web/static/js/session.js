// What this browser tab remembers of an archive beyond the address. It outlasts a reload.

let file;
let kept = {};

export function openSession(archiveFile) {
  if (file === archiveFile) return;
  file = archiveFile;
  kept = JSON.parse(sessionStorage.getItem(file)) ?? {};
}

export const recall = (...key) => kept[JSON.stringify(key)];
export const keep = (value, ...key) => (kept[JSON.stringify(key)] = value);

addEventListener("pagehide", () => {
  if (!file) return;
  sessionStorage.removeItem(file); // If there is no room for the new state, an old one must not come back.
  sessionStorage.setItem(file, JSON.stringify(kept));
});
