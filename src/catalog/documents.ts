import type { ProjectParts } from './parts.js';

export class Documents {
  constructor(_parts: ProjectParts) {}
}
