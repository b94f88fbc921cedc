// Unsaved text, kept in this browser. Each open editor has a key of its own, so tabs never
// overwrite each other, and the user is part of it, so that nobody is handed another's draft.
const prefix = ({ user, page }) => `wiki-draft:${user}:${page}:`;

export const newDraftKey = (owner) => prefix(owner) + Math.random().toString(36).slice(2);

/** A page's drafts, the latest first, each with its `key`. One that `isOpen` is another tab's, or a crashed one's. */
export function draftsOf(owner) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix(owner)))
    .map((key) => ({ key, ...JSON.parse(localStorage.getItem(key)) }))
    .sort((one, other) => other.at - one.at);
}

/** Returns whether there was room. */
export function keepDraft(key, draft) {
  try {
    localStorage.setItem(key, JSON.stringify({ at: Date.now(), ...draft }));
    return true;
  } catch {
    return false;
  }
}

/** The keys of all of a user's drafts. */
export const draftKeysOf = (user) => Object.keys(localStorage).filter((key) => key.startsWith(`wiki-draft:${user}:`));

export function dropDraft(key) {
  if (key.startsWith("wiki-draft:")) localStorage.removeItem(key);
}
