import type { ProjectParts } from '../catalog/parts.js';
import type { Call } from '../skill/call.js';
import type { Skill } from '../skill/skill.js';
import { Tokens } from './tokens.js';

export class Access extends Tokens {
  constructor(parts: ProjectParts, options: { anonymous: boolean }) {
    super(parts.db, options.anonymous);
  }

  async signToken(_call: Call, _from: Skill, _audience: string): Promise<string> {
    throw new Error('not written yet');
  }
}
