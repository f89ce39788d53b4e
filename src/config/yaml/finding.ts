import type { Problem } from '../../core/problem.js';

export type KeyPath = readonly (string | number)[];

/** A problem that knows its key, but not yet its file and line. */
export interface Finding {
  severity?: Problem['severity'];
  path: KeyPath;
  message: string;
  fix?: string | undefined;
  /** The words are about the key, and quote no value. */
  keyOnly?: boolean;
}

export function isError({ severity }: { severity?: Problem['severity'] }): boolean {
  return severity !== 'warning';
}

export function problemIn(
  file: string,
  { severity = 'error', message, fix }: Omit<Finding, 'path'>,
  line?: number,
): Problem {
  return { severity, file, ...(line !== undefined && { line }), message, ...(fix && { fix }) };
}

export function nameOf(path: KeyPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index === 0 ? key : `.${key}`)).join('');
}

/** Quotes a user's text for a message: short, and on one line. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
