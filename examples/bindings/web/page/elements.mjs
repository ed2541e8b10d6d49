// The page's elements, and its one place for a problem.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function typed(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => typed(id, HTMLElement);
/** @param {string} id */
export const input = (id) => typed(id, HTMLInputElement);
/** @param {string} id */
export const button = (id) => typed(id, HTMLButtonElement);

/** @param {string} tag @param {string} text */
export const withText = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** With no problem, it clears the last. @param {unknown} [problem] */
export function tell(problem) {
  element("problem").hidden = problem === undefined;
  element("problem").textContent = problem instanceof Error ? problem.message : String(problem ?? "");
}
