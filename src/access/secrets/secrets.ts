import type { ProjectParts } from '../../catalog/parts.js';
import type { GrantedSecrets } from '../../skill/call.js';
import type { Problem } from '../../skill/problem.js';
import type { Skill } from '../../skill/skill.js';

export class Secrets {
  constructor(_parts: ProjectParts) {}

  /** What a process that serves no caller gets, as far as it can be had. Never rejects. */
  async withoutCaller(_skill: Skill): Promise<GrantedSecrets | undefined> {
    return undefined;
  }

  /** For `check`. */
  async problemsOf(_skill: Skill): Promise<Problem[]> {
    return [];
  }

  async close(): Promise<void> {}
}
