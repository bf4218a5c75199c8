// Talks to the server.

export function queryString(parameters) {
  const given = Object.entries(parameters).filter(
    ([, value]) => value != null && value !== "" && value !== false,
  );
  return new URLSearchParams(given).toString();
}

export const address = (name, parameters = {}) => `api/${name}?${queryString(parameters)}`;

/** A successful response. A failure throws the server's own message, with its `status`. */
export async function request(name, parameters, options) {
  let response;
  try {
    response = await fetch(address(name, parameters), options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Start `lamella serve` again.");
  }
  if (response.ok) return response;
  const fallback = `The server failed (${response.status}). Its terminal says why.`;
  const { error = fallback } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function get(name, parameters, signal) {
  const answer = await (await request(name, parameters, { signal })).json();
  signal?.throwIfAborted();
  return answer;
}

export async function post(name, body) {
  return (await request(name, {}, { method: "POST", body: JSON.stringify(body) })).json();
}
