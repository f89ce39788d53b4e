import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from 'diff';

export default function execute({ before, after, context_lines }) {
  const patch = structuredPatch('before', 'after', before, after, undefined, undefined, { context: context_lines });
  const lines = patch.hunks.flatMap((hunk) => hunk.lines);
  return {
    diff: lines.length === 0 ? '' : formatPatch(patch, FILE_HEADERS_ONLY),
    added: lines.filter((line) => line.startsWith('+')).length,
    removed: lines.filter((line) => line.startsWith('-')).length,
  };
}
