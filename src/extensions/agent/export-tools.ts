import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import type { AgentOptions } from './agent.js';
import type { Declaration, Dialect } from './dialects/dialect.js';
import { writePrompt } from './dialects/prompt.js';
import { DIALECTS } from './dialects/providers.js';
import type { ToolFormat } from './formats.js';
import { reduceSchema } from './schema/reduce.js';
import { type Offer, type Tool, Toolbox } from './toolbox.js';

export interface ExportOptions extends Offer {
  format: ToolFormat;
  strict?: boolean | undefined;
}

export interface ExportedTools {
  /** Text for `prompt`, and otherwise what goes in the API's `tools`. */
  tools: JsonObject[] | string;
  /** Where the export is less than was asked for. */
  warnings: string[];
}

export function exportTools(project: AgentOptions, caller: Caller, options: ExportOptions): ExportedTools {
  const { format, strict = false } = options;
  if (strict && (format === 'prompt' || !DIALECTS[format].strict)) {
    throw new SkillError('INVALID_INPUT', `The format ${format} has no strict mode. Leave strict out.`);
  }
  const toolbox = new Toolbox(project, caller, options);
  const offered = new Set(toolbox.skills.map(({ id }) => id));
  const warnings = (options.skills ?? [])
    .filter((id) => !offered.has(id))
    .map((id) => `${JSON.stringify(id)} is left out: it is not among the skills that this caller may call.`);
  if (offered.size === 0) {
    return { tools: format === 'prompt' ? '' : [], warnings: [...warnings, 'There is no skill to offer.'] };
  }
  if (format === 'prompt') {
    const hasEffects = (skill: Skill): boolean => project.resolver.hasEffects(skill);
    return { tools: writePrompt(toolbox.skills, hasEffects, (skill) => toolbox.describe(skill)), warnings };
  }
  const dialect = DIALECTS[format];
  const tools = toolbox.tools();
  if (tools.length > dialect.maxTools) {
    const message = `The format ${format} takes ${dialect.maxTools} tools, and there are ${tools.length}. Narrow them by tags or roles, or name the skills that a search finds.`;
    throw new SkillError('TOO_LARGE', message, { details: { limit: dialect.maxTools, tools: tools.length } });
  }
  const declared = declareTools(dialect, tools, strict);
  return { tools: declared.tools, warnings: [...warnings, ...declared.warnings] };
}

/** A tool that cannot be strict is declared as an ordinary one, and a warning says why. */
export function declareTools(
  dialect: Dialect,
  tools: Tool[],
  strict: boolean,
): { tools: JsonObject[]; warnings: string[] } {
  const warnings: string[] = [];
  const budget = dialect.strict?.budget();
  const declarations = tools.map((tool): Declaration => {
    if (strict && dialect.strict) {
      const { schema, obstacle } = reduceSchema(tool.schema, dialect.strict.rules);
      const reason = obstacle ?? budget?.(schema);
      if (reason === undefined) return { ...tool, schema, strict: true };
      warnings.push(`"${tool.name}" is not strict: ${reason}.`);
    }
    return { ...tool, schema: reduceSchema(tool.schema, dialect.rules).schema, strict: false };
  });
  // Enums and defaults are the manifest's own objects, and the caller may edit what it gets.
  return { tools: structuredClone(dialect.declare(declarations)), warnings };
}
