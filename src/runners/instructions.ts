import type { ProjectParts } from '../catalog/parts.js';
import type { Runner } from '../skill/call.js';

export function createInstructionsRunner(_parts: ProjectParts): Runner {
  return { run: () => Promise.reject(new Error('not written yet')) };
}
