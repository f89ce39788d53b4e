import { isObject } from '../../core/json.js';
import type { Side } from '../../core/messages.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import { LoadFailure } from './failures.js';

const SIDES: Side[] = ['input', 'output'];

export function statedSchemas({ stated }: Skill): Side[] {
  return SIDES.filter((side) => stated.includes(`${side}_schema`));
}

/** The catalog tells by a skill's text whether to read its schemas. What the text hid must not be ignored. */
export function checkDeclared(skill: Skill, snapshot: Snapshot, declared: unknown): void {
  if (!isObject(declared) || !Array.isArray(declared.sides)) return;
  const refuse = (message: string): never => {
    throw new LoadFailure(skill, snapshot, { message });
  };
  for (const side of SIDES) {
    if (!declared.sides.includes(side)) continue;
    const name = snapshot.python ? `${side}_schema` : `${side}Schema`;
    if (skill.stated.includes(`${side}_schema`))
      refuse(`it has an ${side} schema, and so has skill.yaml. Remove one of the two`);
    // While an edit is being read, the last snapshot's reading stands, and the guest runs the new schema.
    if (skill.fromCode) continue;
    const line = snapshot.python ? `${name} = Model` : `export const ${name} = tool.${name}`;
    refuse(`it has an ${side} schema that its text does not show. Name it in the entry, as in "${line}"`);
  }
  // Not even while an edit is being read may a tool run that has begun to ask for approval.
  if (declared.needsApproval === true && !skill.fromCode?.needsApproval && !skill.manifest.approval_required)
    refuse('it sets needsApproval. Add "approval_required: true" to skill.yaml');
}
