// Unsaved text, kept in this browser. Each open editor has a key of its own, so tabs never
// overwrite each other, and the user is part of it, so that nobody is handed another's draft.
const prefix = ({ user, page }) => `wiki-draft:${user}:${page}:`;

export const newDraftKey = (owner) => prefix(owner) + Math.random().toString(36).slice(2);

/** The latest draft of a page, as { key, values }. */
export function latestDraft(owner) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix(owner)))
    .map((key) => ({ key, ...JSON.parse(localStorage.getItem(key)) }))
    .sort((one, other) => other.at - one.at)[0];
}

/** Returns whether there was room. */
export function keepDraft(key, values) {
  try {
    localStorage.setItem(key, JSON.stringify({ at: Date.now(), values }));
    return true;
  } catch {
    return false;
  }
}

export function dropDraft(key) {
  if (key.startsWith("wiki-draft:")) localStorage.removeItem(key);
}
