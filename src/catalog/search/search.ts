import type { Problem } from '../../skill/problem.js';
import type { Skill } from '../../skill/skill.js';
import type { ProjectParts } from '../parts.js';

export class Search {
  constructor(_parts: ProjectParts, _llm: { complete(prompt: string): Promise<string> }) {}

  /** For `check`. */
  async problemsOf(_skills: readonly Skill[]): Promise<Problem[]> {
    return [];
  }

  async close(): Promise<void> {}
}
