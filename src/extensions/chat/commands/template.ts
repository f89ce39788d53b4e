import type { Json } from '../../../core/json.js';
import { valueAt } from '../../../schema/keywords.js';
import { isContainer, show } from '../../../schema/values.js';
import type { BoundedText } from './bounded-text.js';
import { writeReadable } from './readable.js';

/** Text, `{{path}}`, or a section: `{{#path}}…{{/path}}`, or with `^` its opposite. An empty path is `{{.}}`. */
export type Part = string | { path: string[]; section?: { inverted: boolean; parts: Part[] } };

const MAX_DEPTH = 8;
/** Sections within sections multiply, even where they write nothing. */
const MAX_STEPS = 1_000_000;
/** A section's tag on a line of its own takes the line with it. */
const TAG = /^[ \t]*\{\{ *([#^/])([^{}]*)\}\}[ \t]*(?:\n|$)|\{\{(?: *([#^/]))?([^{}]*)\}\}/gm;
const PATH = /^(?:\.|[^\s.[\]]+(?:\.[^\s.[\]]+)*)$/;

export function parseTemplate(template: string): { parts: Part[] } | { fault: string } {
  const root: Part[] = [];
  const open: { name: string; parts: Part[] }[] = [];
  const texts: string[] = [];
  let at = 0;
  for (const tag of template.matchAll(TAG)) {
    const sign = tag[1] ?? tag[3];
    const name = (tag[2] ?? tag[4] ?? '')
      .trim()
      .replace(/\[(\d+)\]/g, '.$1')
      .replace(/^\.(?=\d)/, '');
    const parts = open.at(-1)?.parts ?? root;
    texts.push(template.slice(at, tag.index));
    parts.push(texts.at(-1) as string);
    at = tag.index + tag[0].length;
    if (!PATH.test(name)) return { fault: `${show(tag[0].trim())} does not name a field` };
    const path = name === '.' ? [] : name.split('.');
    if (sign === '/') {
      if (open.pop()?.name !== name) return { fault: `{{/${name}}} closes no section that is open there` };
    } else if (sign) {
      const section = { inverted: sign === '^', parts: [] };
      parts.push({ path, section });
      if (open.push({ name, parts: section.parts }) > MAX_DEPTH)
        return { fault: `sections nest over ${MAX_DEPTH} deep` };
    } else parts.push({ path });
  }
  const tail = template.slice(at);
  if ([...texts, tail].some((text) => text.includes('{{'))) return { fault: 'a "{{" has no "}}"' };
  const unclosed = open.at(-1);
  return unclosed ? { fault: `a section lacks its {{/${unclosed.name}}}` } : { parts: [...root, tail] };
}

/** Values are written once, and never read as a template. */
export function fillTemplate(out: BoundedText, template: Part[], output: Json): void {
  let steps = 0;
  const fill = (parts: Part[], scopes: Json[]): void => {
    for (const part of parts) {
      if (++steps > MAX_STEPS) out.cut();
      if (out.full) return;
      if (typeof part === 'string') {
        out.add(part);
        continue;
      }
      const value = lookUp(part.path, scopes);
      const { section } = part;
      if (!section) writeReadable(out, value);
      else if (section.inverted) fill(itemsOf(value).length === 0 ? section.parts : [], scopes);
      else {
        for (const item of itemsOf(value)) {
          if (out.full) return;
          fill(section.parts, [item, ...scopes]);
        }
      }
    }
  };
  fill(template, [output]);
}

function lookUp(path: string[], scopes: Json[]): Json {
  const [first] = path;
  const scope = scopes.find((each) => first === undefined || (isContainer(each) && Object.hasOwn(each, first)));
  return valueAt(scope ?? null, path) ?? null;
}

/** Zero is a value like any other. */
function itemsOf(value: Json): Json[] {
  if (Array.isArray(value)) return value;
  return value === null || value === false || value === '' ? [] : [value];
}
