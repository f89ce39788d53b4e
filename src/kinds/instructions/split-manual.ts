export interface ManualOptions {
  /** All of it, without a byte-order mark and with Unix line ends. */
  text: string;
  /** The frontmatter, with each line at its own number. Undefined where there is none, or it is never closed. */
  head: string | undefined;
  body: string;
}

export function splitManual(bytes: Uint8Array): ManualOptions {
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  const rows = text.split('\n');
  const start = rows.findIndex((row) => row.trim() !== '');
  const opens = rows[start]?.trim() === '---';
  const end = opens ? rows.findIndex((row, at) => at > start && row.trimEnd() === '---') : -1;
  const head =
    end === -1
      ? undefined
      : `${rows
          .slice(0, end)
          .fill('', 0, start + 1)
          .join('\n')}\n`;
  return {
    text,
    head,
    body: rows
      .slice(end + 1)
      .join('\n')
      .replace(/^\n+/, '')
      .trimEnd(),
  };
}
