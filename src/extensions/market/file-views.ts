import { isUtf8 } from 'node:buffer';
import { structuredPatch } from 'diff';
import { sortedPaths } from '../../authoring/packages/contents.js';
import { type Files, SCRIPT } from '../../build/source.js';
import type { FileView, SubmittedFile } from './submission.js';

const DIFF_MS = 250;

export function listFiles(earlier: Files, next: Files): SubmittedFile[] {
  return sortedPaths(new Map([...earlier, ...next])).map((path) => describe(path, earlier.get(path), next.get(path)));
}

export function viewFile(file: SubmittedFile, before: string | undefined, next: Buffer | undefined): FileView {
  const text = textOf(file.path, next);
  const diff = text !== undefined && before !== undefined && diffOf(before, text);
  return {
    ...file,
    ...(text !== undefined && { text }),
    ...(before !== undefined && { earlier_text: before }),
    ...(diff && { diff }),
  };
}

/** A script is shown whatever bytes it holds, or one stray byte would hide it from its reviewer. */
export function textOf(path: string, bytes: Buffer | undefined): string | undefined {
  const shown = bytes && (SCRIPT.test(path) || path.endsWith('.py') || isUtf8(bytes) || !bytes.includes(0));
  return shown ? String(bytes) : undefined;
}

function describe(path: string, earlier: Buffer | undefined, next: Buffer | undefined): SubmittedFile {
  const change = !next ? 'removed' : !earlier ? 'added' : next.equals(earlier) ? 'same' : 'changed';
  return { path, bytes: (next ?? earlier)?.length ?? 0, change };
}

function diffOf(before: string, after: string): string | undefined {
  return structuredPatch('', '', before, after, undefined, undefined, { context: 3, timeout: DIFF_MS })
    ?.hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ])
    .join('\n');
}
