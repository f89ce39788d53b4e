import type { ProjectParts } from '../catalog/parts.js';
import type { Runner } from '../skill/call.js';
import type { HostServices } from '../skill/services.js';

export function createStepsRunner(_parts: ProjectParts, _services: HostServices): Runner {
  return { run: () => Promise.reject(new Error('not written yet')) };
}
