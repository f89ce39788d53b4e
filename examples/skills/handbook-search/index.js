import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';

const TEXT_FILE = /\.(md|txt)$/i;
const SHOWN_CHARACTERS = 300;

export default async function execute({ query, limit }, { folders }) {
  const words = query.toLowerCase().trim().split(/\s+/);
  const matches = [];
  for await (const path of textFilesIn(folders.docs)) {
    const input = createReadStream(path);
    let line = 0;
    try {
      for await (const text of createInterface({ input, crlfDelay: Infinity })) {
        line++;
        if (!words.every((word) => text.toLowerCase().includes(word))) continue;
        if (matches.length === limit) return { matches, more: true };
        matches.push({ file: relative(folders.docs, path), line, text: text.trim().slice(0, SHOWN_CHARACTERS) });
      }
    } finally {
      input.destroy();
    }
  }
  return { matches, more: false };
}

/** Links are passed over: the sandbox would refuse one that leads out of the folder. */
async function* textFilesIn(folder) {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && !entry.name.startsWith('.')) yield* textFilesIn(path);
    else if (entry.isFile() && TEXT_FILE.test(entry.name)) yield path;
  }
}
