// The pieces of Markdown that every page of the reference is made of.

export const code = (text) => `\`${text}\``;

/** As GitHub makes it from a heading. */
export function anchorOf(heading) {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');
}

export const linkTo = (name, file = '') => `[${code(name)}](${file}#${anchorOf(name)})`;

export function listed(items, word = 'and') {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} ${word} ${items.at(-1)}`;
}

/** Help lines and summaries lack a capital or a full stop. */
export function sentence(text) {
  // A first word such as `npm:NAME` is what the user types, and keeps its case.
  return text ? text.replace(/^[a-z](?!\w*:\S)/, (first) => first.toUpperCase()).replace(/\.?$/, '.') : '';
}

/** Outside code, `<name>` would be read as HTML and `*` as emphasis. */
export function plain(text = '') {
  return text.replace(/`[^`]*`|[<*]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}

export function table(header, rows) {
  if (rows.length === 0) return '';
  const line = (cells) => `| ${cells.map((cell) => String(cell).replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

export function page(title, source, blocks) {
  const notice = `> \`npm run docs\` generates this page from ${source}. Do not edit it by hand.`;
  return `${[`# ${title}`, notice, ...blocks.flat(Infinity)].filter(Boolean).join('\n\n')}\n`;
}
