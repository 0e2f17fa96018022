// Where a block of cells copied from a spreadsheet belongs in the grid.

export const codeKey = (text) => text.normalize("NFKC").trim().toLowerCase();
const headerKey = (text) => codeKey(text).replace(/[^\p{L}\p{N}]+/gu, "");

function cellsOf(text) {
  const rows = [[]];
  const cell = /(?:"((?:[^"]|"")*)"(?=\t|\n|$)|([^\t\n]*))(\t|\n|$)/gy;
  for (const [, quoted, plain, end] of text.replace(/\r\n?/g, "\n").replace(/\n+$/, "").matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).replace(/\s+/g, " ").trim());
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}

function splitUnit(header) {
  const [, name, unit] = header.match(/^(.*?)\s*(?:[(（[/]\s*([^)）\]]*)[)）\]]?)?$/);
  return { name: headerKey(name), unit: headerKey(unit ?? "") };
}

/**
 * Gives `{ cells: [[row, column index, text]] }`, or `{ fault, detail }` and nothing to paste.
 * A header row places the columns, and a column of codes places the rows; else the block starts at the cursor.
 */
export function placeBlock(text, rows, columns, at) {
  let block = cellsOf(text);
  const columnOf = (header) => columns.findIndex(({ names }) => names?.includes(splitUnit(header).name));
  const headerAt = block.slice(0, 5).findIndex((line) => line.some((header) => columnOf(header) >= 0) && !line.some((cell) => /^[\d.,]+$/.test(cell)));
  const header = block.length > 1 && headerAt >= 0 ? block[headerAt] : null;
  if (header) block = block.slice(headerAt + 1);

  const byCode = new Map(rows.map((row) => [codeKey(row.code), []]));
  for (const row of rows) byCode.get(codeKey(row.code)).push(row);
  const firsts = block.map((line) => line[0]).filter(Boolean);
  // Codes such as 20 or 7 could as well be measurements, unless a header says otherwise.
  const isCode = (cell) => (header ? true : !/^[\d.,]+$/.test(cell)) && byCode.has(codeKey(cell));
  const hasCodes = header ? columnOf(header[0]) < 0 : firsts.some(isCode);
  const strangers = hasCodes ? firsts.filter((code) => byCode.get(codeKey(code))?.length !== 1) : [];
  if (strangers.length) return { fault: "unknown_codes", detail: strangers.slice(0, 5).join(", ") };
  if (hasCodes && new Set(firsts.map(codeKey)).size < firsts.length) return { fault: "repeated_codes" };
  if (!hasCodes && at.row + block.length > rows.length) return { fault: "too_large" };

  const skipped = hasCodes ? 1 : 0;
  const targets = header?.map(columnOf);
  const otherUnit = header?.find((cell, index) => {
    const { unit } = splitUnit(cell);
    return targets[index] >= 0 && unit && columns[targets[index]].unit && unit !== headerKey(columns[targets[index]].unit);
  });
  if (otherUnit) return { fault: "other_unit", detail: otherUnit };

  const cells = [];
  for (const [lineIndex, line] of block.entries()) {
    const row = hasCodes ? byCode.get(codeKey(line[0]))?.[0] : rows[at.row + lineIndex];
    if (!row && line.some(Boolean)) return { fault: "unknown_codes", detail: line.join(" ").trim() };
    for (const [index, cell] of row ? line.entries() : []) {
      const column = targets ? (targets[index] ?? -1) : at.column + index - skipped;
      if (column >= columns.length && cell) return { fault: "too_large" };
      if (index >= skipped && column >= 0 && column < columns.length) cells.push([row, column, cell]);
    }
  }
  return { cells, ignored: header?.filter((cell, index) => cell && index >= skipped && targets[index] < 0) ?? [] };
}
