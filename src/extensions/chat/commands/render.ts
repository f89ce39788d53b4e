import { isObject, type Json } from '../../../core/json.js';
import type { CallResult, Degraded } from '../../../core/result.js';
import { BoundedText } from './bounded-text.js';
import { writeReadable } from './readable.js';
import { fillTemplate, parseTemplate } from './template.js';

const MAX_CHARS = 40_000;
const MAX_NOTED = 5;

/**
 * A result as plain text for a person. Escaping it and cutting it to a platform's size are for the door.
 * Notes come first, so that no cut can make a partial result look whole.
 */
export function renderResult(result: CallResult, template?: string): string {
  const notes = notesOn(result).join('\n');
  const body = result.ok
    ? renderOutput(result.output, template)
    : `${renderOutput(result.error.message)}\n(${result.error.code}, call ${result.call_id})`;
  return notes ? `${notes}\n\n${body}` : body;
}

export function renderOutput(output: Json, template?: string, maxChars = MAX_CHARS): string {
  const out = new BoundedText(maxChars);
  const parsed = template === undefined ? undefined : parseTemplate(template);
  if (parsed && 'parts' in parsed) fillTemplate(out, parsed.parts, output);
  else if (output !== null && !(isObject(output) && Object.keys(output).length === 0)) writeReadable(out, output);
  return out.toString().trimEnd() || 'Done.';
}

/** What a person should know before trusting the output. */
export function notesOn(result: CallResult): string[] {
  const { repairs = [], replayed } = result;
  const changes = repairs.map(({ path, message }) => (path ? `${path}: ${message}` : message));
  return [
    ...(replayed ? ['This is the result of an earlier call; nothing ran again.'] : []),
    ...(result.ok && result.degraded ? explain(result.degraded) : []),
    ...(changes.length > 0 ? [`The input was adjusted (${some(changes, '; ')}).`] : []),
  ];
}

function explain({ reason, skill, cause, steps, also }: Degraded): string[] {
  const names = (Array.isArray(steps) ? steps : []).flatMap((note) =>
    isObject(note) && typeof note.step === 'string' ? [note.step] : [],
  );
  let note = `This result is ${reason === 'partial' ? 'partial' : `degraded (${reason})`}`;
  if (reason === 'secret_masked') note = 'A secret in this result was masked';
  else if (reason === 'fallback' && typeof skill === 'string' && typeof cause === 'string') {
    note = `The skill failed (${cause}), so its fallback ${skill} answered`;
  }
  const sentence = names.length > 0 ? `${note}. Steps affected: ${some(names, ', ')}.` : `${note}.`;
  return [sentence, ...(isObject(also) ? explain(also as Degraded) : [])];
}

function some(items: string[], separator: string): string {
  const more = items.length > MAX_NOTED ? ` and ${items.length - MAX_NOTED} more` : '';
  return items.slice(0, MAX_NOTED).join(separator) + more;
}
