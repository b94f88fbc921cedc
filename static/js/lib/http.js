// Requests to our own server. A refusal becomes a RequestError with the server's message.

export class RequestError extends Error {
  constructor(message, status = 0, fields = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/** A path of the app as the browser must ask for it, behind a prefix too. */
export const appPath = (path) => document.documentElement.dataset.root + path;

/** A plain object is sent as JSON, and FormData as a form. With `once`, sending the same form again does not act again. */
export async function request(url, { body, method = body ? "POST" : "GET", signal, headers, once, keepalive } = {}) {
  headers = { ...headers, "X-CSRFToken": document.querySelector('meta[name="csrf-token"]').content };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  // A script may send one drawn form many times on purpose.
  if (body instanceof FormData && !once) body.delete("submit_key");
  let response;
  try {
    response = await fetch(url, { method, headers, body, signal, keepalive });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new RequestError("The server could not be reached. Check your connection and try again.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new RequestError(error?.message ?? `The server answered ${response.status}.`, response.status, error?.fields);
}

export const getJson = async (url, options) => (await request(url, options)).json();
export const postJson = (url, body = {}) => getJson(url, { body });

/** HTML that the server rendered, to swap into the page. */
export const getHtml = async (url, options) => (await request(url, options)).text();

/** The same, parsed as a document. */
export const getPage = async (url, options) => new DOMParser().parseFromString(await getHtml(url, options), "text/html");
