// The keys that open the galleries that have run at this address.
//
// They are no cookies: a browser sends those to every port of a host, and so to other users' servers.

const KEPT_KEYS = 50;
const stored = () => localStorage.getItem("keys")?.split(" ") ?? [];

export const authorization = () => ({ Authorization: `Bearer ${stored().join(" ")}` });

/** Exchanges the token of the printed address for a lasting key, and takes it out of the address. */
export async function signIn() {
  const token = new URLSearchParams(location.search).get("token");
  if (token == null) return;
  const response = await fetch(`api/key?${new URLSearchParams({ token })}`, { method: "POST" });
  // A token of an earlier run is refused, but a stored key may still fit.
  if (response.ok) {
    const { key } = await response.json();
    localStorage.setItem("keys", [...new Set([key, ...stored()])].slice(0, KEPT_KEYS).join(" "));
  }
  history.replaceState(null, "", location.pathname + location.hash);
}
