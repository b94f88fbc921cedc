// The text that spreadsheets keep on the clipboard: tabs between cells, and a line for each row.

// They quote a cell only where they must, so `"Hello"` is a cell with quotation marks in it.
const QUOTED = /"([^"]*(?:""[^"]*)*)"(?=[\t\n]|$)/y;
const BARE = /[^\t\n]*/y;

/** Rows of cells, all of one length. */
export function readTable(clipboard) {
  const text = clipboard.replace(/\r\n?/g, "\n").replace(/\n$/, "");
  const rows = [[]];
  for (let at = 0; at <= text.length; at++) {
    QUOTED.lastIndex = BARE.lastIndex = at;
    const quoted = QUOTED.exec(text);
    const isQuoted = quoted && /[\t\n"]/.test(quoted[1]);
    const [written] = isQuoted ? quoted : BARE.exec(text);
    rows.at(-1).push(isQuoted ? quoted[1].replaceAll('""', '"') : written);
    at += written.length;
    if (text[at] === "\n") rows.push([]);
  }
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
  return rows.map((row) => row.concat(Array(width - row.length).fill("")));
}

export function writeTable(rows) {
  const written = (cell) => (/^"|[\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = rows.map((row) => row.map(written).join("\t"));
  // A last line that is empty needs its own ending, or it would be taken for the one before's.
  return lines.join("\n") + (lines.at(-1) === "" ? "\n" : "");
}
