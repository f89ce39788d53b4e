import type { ProjectParts } from '../catalog/parts.js';

export class Chat {
  constructor(_parts: ProjectParts) {}

  async close(): Promise<void> {}
}
