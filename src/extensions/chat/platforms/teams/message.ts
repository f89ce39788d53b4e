import type { ChatMessage } from '../adapter.js';

/** Teams counts two bytes for each character of the whole message, and the lowest limit it has published is 28 KB. */
const MAX_TEXT = 12_000;

/** What Markdown or HTML could act on anywhere in a line, and what makes a link of bare text. */
const MARKUP = /[&<>"\\`*_~[\]|#@]|:(?=\/\/)|(?<=www)\./gi;
/** What begins a list or a rule. Since no line break is left, only the start of the text can. */
const BLOCK_START = /^[-+\d]/;
/** HTML drops spaces at the start of a line, and after another space. */
const DROPPED_SPACE = /(?<=^| ) /gm;

export function fits({ text }: ChatMessage): boolean {
  return escaped(text).length <= MAX_TEXT;
}

/** Teams notifies only those named under `entities`, which a reply never has. */
export function toActivity({ text }: ChatMessage): object {
  return { type: 'message', textFormat: 'xml', text: escaped(text) };
}

/** Character references read the same as Markdown and as HTML, so it does not matter whether `textFormat` is heeded. */
function escaped(text: string): string {
  return text
    .replace(MARKUP, reference)
    .replace(BLOCK_START, reference)
    .replaceAll('\t', '    ')
    .replace(DROPPED_SPACE, '\u00a0')
    .replace(/\r\n|[\r\n\u2028\u2029]/g, '<br/>');
}

function reference(character: string): string {
  return `&#${character.charCodeAt(0)};`;
}
