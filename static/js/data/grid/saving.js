// Saves go one after another, in the order in which they were made.

let last = Promise.resolve();
let waiting = 0;

export function inOrder(save) {
  waiting++;
  const saved = last.then(save).finally(() => waiting--);
  last = saved.catch(() => {});
  return saved;
}

export const isSaving = () => waiting > 0;

export async function allSaved() {
  while (waiting) await last;
}

/** Sent with an edit, so that the server knows it if it comes again. */
export const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Whether the server said no, as against an answer that never came or a fault that may pass. */
export const isRefusal = ({ status }) => [400, 403, 404, 409, 413].includes(status);
