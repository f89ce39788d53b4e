import type { ProjectParts } from '../catalog/parts.js';

export class Llm {
  constructor(_parts: ProjectParts) {}

  async complete(_prompt: string): Promise<string> {
    throw new Error('not written yet');
  }
}
