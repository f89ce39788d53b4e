import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { anchorOf } from '../../scripts/reference/markdown.js';
import { ROOT } from '../support/project.js';

/** The first line of a sample that is a file, such as `# skills/greet/skill.yaml` or `// app.mjs`. */
const FILE_LINE = /^(?:#|\/\/) ([\w./-]+\.\w+)\n/;

const markdownIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: folder === 'docs' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

/** Every page that a user reads. */
export const PAGES = ['.', 'docs', 'examples']
  .flatMap(markdownIn)
  .map((path) => readPage(path, readFileSync(join(ROOT, path), 'utf8')));

export function pageAt(path) {
  return PAGES.find((page) => page.path === path);
}

export function readPage(path, text) {
  const page = { path, text, samples: [], spans: [], links: [], anchors: [] };
  void marked.walkTokens(marked.lexer(text), (token) => {
    if (token.type === 'code') page.samples.push(readSample(token));
    if (token.type === 'codespan') page.spans.push(token.text);
    if (token.type === 'link' || token.type === 'image') page.links.push(token.href);
    if (token.type === 'heading') page.anchors.push(anchorOf(token.text));
  });
  return page;
}

/** After the language, a fence may say `fragment`, `run`, or the file's path where the language has no comments. */
function readSample({ lang = '', text }) {
  const [language, mark] = lang.split(' ');
  const file = FILE_LINE.exec(text)?.[1] ?? (mark?.includes('.') ? mark : undefined);
  return { language, mark, file, text, title: text.split('\n')[0] };
}

export function isRun({ language, mark }) {
  return (language === 'console' && mark === undefined) || (language === 'sh' && mark === 'run');
}

/** The commands of a shell sample. In a `console` sample each starts with `$`, and what follows it is its output. */
export function commandsOf({ language, text }) {
  const lines = text.replace(/\\\n\s*/g, '').split('\n');
  if (language === 'sh') return lines.filter((line) => /^[^#]/.test(line)).map((line) => ({ line, shown: [] }));
  const commands = [];
  for (const line of lines) {
    if (line.startsWith('$ ')) commands.push({ line: line.slice(2), shown: [] });
    else commands.at(-1).shown.push(line);
  }
  return commands;
}
