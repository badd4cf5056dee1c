// Talks to `breedhouse up`, which marks the page that it serves.

/** `role` is "edit" or "read", and is absent in a report that is opened from disk. */
export const SERVED = document.documentElement.dataset;
export const MAY_EDIT = SERVED.role === "edit";

/** Gives the answer, or throws the server's reason. `body` is a File, or a value to send as JSON. */
export async function ask(method, path, body) {
  const content = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, body: content }).catch(() => {
    throw new Error("The server does not answer. Check that `breedhouse up` is running.");
  });
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? await response.json() : { error: await response.text() };
  if (response.ok && isJson) return answer;
  throw new Error(response.status === 413 && !isJson ? "A proxy before the server refuses a file of this size." : answer.error);
}

/** Writes settings, each a pair of its keys and its value, where null removes it. Gives the change. */
export async function writeSettings(title, edits, { isNew = false, page = SERVED } = {}) {
  const { change, version } = await ask("POST", "settings", { title, edits, version: page.settings, is_new: isNew });
  page.settings = version;
  return change;
}
