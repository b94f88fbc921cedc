// What the form's page and the builder's preview share. The server says which questions are shown.

export function showOnly(form, keys) {
  for (const question of form.querySelectorAll("[data-question]")) question.hidden = !keys.includes(question.dataset.question);
}

/** The answers to some questions. A chosen file counts as one, and is not sent. */
export function answersTo(form, selector) {
  const [answers, body] = [new FormData(form), new FormData()];
  for (const { dataset } of form.querySelectorAll(selector)) {
    const name = `data.${dataset.question}`;
    const file = answers.get(`file.${dataset.question}`);
    for (const value of file?.name ? [file.name] : answers.getAll(name)) body.append(name, value);
  }
  return body;
}

export function warnBeforeLeaving(hasUnsaved) {
  addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
}
