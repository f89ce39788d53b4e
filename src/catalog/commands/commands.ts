import type { Problem } from '../../skill/problem.js';
import type { ProjectParts } from '../parts.js';

export class Commands {
  constructor(_parts: ProjectParts) {}

  async problems(): Promise<Problem[]> {
    return [];
  }

  close(): void {}
}
