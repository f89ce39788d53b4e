import type { ProjectParts } from '../../catalog/parts.js';

export class Files {
  constructor(_parts: ProjectParts) {}

  async close(): Promise<void> {}
}
