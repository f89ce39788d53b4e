import type { ProjectParts } from './parts.js';

export class Graphs {
  constructor(_parts: ProjectParts) {}
}
