// Reading a turn's server-sent events into the page.
import { element } from "../lib/ui.js";

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const frames = (rest + read.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) {
      const [, name, data] = frame.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield [name, JSON.parse(data)];
    }
  }
}

/** Fills `turn` as events arrive, each through `change`. Resolves to `done`, or to null if the stream broke. */
export async function follow(response, turn, change) {
  let prose = null;
  const handlers = {
    token({ text, html }) {
      prose ??= turn.appendChild(element('<div class="prose"><span class="streaming"></span></div>'));
      if (html === undefined) prose.lastElementChild.append(text);
      else prose.innerHTML = `${html}<span class="streaming"></span>`;
    },
    tool({ id, html }) {
      prose = null;
      const shown = turn.querySelector(`[data-call="${id}"]`);
      if (shown) shown.replaceWith(element(html));
      else turn.append(element(html));
    },
  };
  try {
    for await (const [name, data] of eventsOf(response)) {
      if (name === "done") return data;
      if (name in handlers) change(() => handlers[name](data));
    }
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // A lost connection is a TypeError.
  }
  return null;
}
