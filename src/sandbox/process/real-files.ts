import type { Snapshot } from '../../core/skill.js';

/** A file in a frame of Node's or of Python's. */
const FRAME = /^( {1,8}(?:at (?:[^(]{0,255}\(|async )?|File "))([^():"]{1,1024})(.*)/;

/** Makes a stack trace name the files of the workspace, in place of their copies in the snapshot. */
export function withRealFiles(text: string, origins: Snapshot['origins']): string {
  if (!origins) return text;
  return text
    .split('\n')
    .map((line) => {
      const [, start = '', file = '', rest = ''] = FRAME.exec(line) ?? [];
      return Object.hasOwn(origins, file) ? start + origins[file] + rest : line;
    })
    .join('\n');
}
