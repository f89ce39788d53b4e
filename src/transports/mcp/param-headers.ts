import type { JsonObject } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { advertisedInputSchema } from '../../schema/advertise.js';
import type { Scope } from './scope.js';

/** Null for a skill with no argument that is repeated in a header. */
const SCHEMAS = new WeakMap<Skill, JsonObject | null>();

/** The tool's input schema, if it has an argument that clients must repeat in a header. */
export function mirroredSchema({ runtime, caller }: Scope, name: string): JsonObject | undefined {
  const skill = runtime.skills.find(caller, name);
  if (!skill) return undefined;
  let schema = SCHEMAS.get(skill);
  if (schema === undefined) {
    const written = skill.manifest.input_schema;
    schema = JSON.stringify(written).includes('"x-mcp-header"') ? advertisedInputSchema(written) : null;
    SCHEMAS.set(skill, schema);
  }
  return schema ?? undefined;
}
