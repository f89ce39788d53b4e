import { posix } from 'node:path';
import { digestOf } from '../../store/digest.js';

export interface FoundImport {
  specifier: string;
  kind: string;
  /** Where the specifier starts and ends in the text, without its quotes. */
  start: number;
  end: number;
}

/** Keeps what is slow to work out between starts, by a digest of all that it comes from. */
export type Remember = <Value>(digest: string, compute: () => Value | Promise<Value>) => Promise<Value>;

/** The imports that remain once types are stripped. Throws a `BuildFailure` for a syntax error. */
export function scanImports(file: string, text: string, remember: Remember): Promise<FoundImport[]> {
  return remember(digestOf([posix.extname(file), text]), async () => {
    const { transpile } = await import('../transpile.js');
    const specifiers = new Set((await transpile(file, text, '')).imports.map(({ path }) => path));
    if (specifiers.size === 0) return [];
    // Each candidate is swapped for its offset, and the parser says which of those are imports.
    const candidates = new Map<string, Omit<FoundImport, 'kind'>>();
    const choices = Array.from(specifiers, (one) => one.replace(/[^\w]/g, '\\$&')).join('|');
    const marked = text.replace(
      new RegExp(`(['"\`])(${choices})\\1`, 'g'),
      (_, mark: string, specifier: string, at: number) => {
        candidates.set(`./${at}`, { specifier, start: at + 1, end: at + 1 + specifier.length });
        return `${mark}./${at}${mark}`;
      },
    );
    const found = (await transpile(file, marked, '')).imports.flatMap(({ path, kind }) => {
      const candidate = candidates.get(path);
      return candidate && candidates.delete(path) ? [{ ...candidate, kind }] : [];
    });
    return found.sort((a, b) => a.start - b.start);
  });
}

/** Every line stays where it was. `changes` are in the order of the text. */
export function rewriteImports(text: string, changes: [FoundImport, string][]): string {
  let rewritten = '';
  let from = 0;
  for (const [{ start, end }, specifier] of changes) {
    rewritten += text.slice(from, start) + specifier.replace(/['"`\\$]/g, '\\$&');
    from = end;
  }
  return rewritten + text.slice(from);
}
