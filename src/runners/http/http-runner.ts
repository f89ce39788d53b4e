import type { ProjectParts } from '../../catalog/parts.js';
import type { Runner } from '../../skill/call.js';
import type { Rehearsal } from '../../skill/rehearsal.js';
import type { Files } from '../../access/files/files.js';

export function createHttpRunner(
  _parts: ProjectParts & { files: Files; rehearsal: Rehearsal | undefined },
): Runner & { close(): Promise<void> } {
  return { run: () => Promise.reject(new Error('not written yet')), async close() {} };
}
