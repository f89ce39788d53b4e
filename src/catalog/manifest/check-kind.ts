import { type Finding, quote } from '../../config/yaml/finding.js';
import type { YamlFile } from '../../config/yaml/read-yaml.js';
import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { idleKeys } from './idle-keys.js';
import { skillId } from './manifest-schema.js';

export interface KindContext {
  yaml: YamlFile;
  /** The manifest's schemas are fit to compile. */
  sound: boolean;
  findings: Finding[];
}

/** What only code uses, as a skill without code has it. */
const OF_CODE = {
  dependencies: [],
  emits: [],
  required_secrets: [],
  filesystem: { scratch: false },
  cache: 'caller',
  isolation: undefined,
} satisfies Partial<Manifest>;

/** Gives the keys that depend on what runs the skill: its code, its steps or its rules. */
export async function checkKind(
  manifest: Manifest,
  written: JsonObject,
  context: KindContext,
): Promise<Partial<Manifest>> {
  const { findings } = context;
  const [kind = 'entry', rival] = ['steps', 'rules', 'http', 'mcp', 'entry'].filter((key) => key in written);
  if (rival) {
    findings.push({ path: [rival], message: `A skill has "${kind}" or "${rival}", not both.`, fix: 'Remove one.' });
  }
  if ('output' in written && kind !== 'steps') {
    const fix = 'To describe what the skill returns, write "output_schema".';
    findings.push({ path: ['output'], message: '"output" belongs to a skill with "steps".', fix });
  }
  if (kind === 'entry') return { dependencies: checkDependencies(manifest.dependencies, findings) };
  if (kind === 'http') return (await import('../../kinds/http/check-http.js')).checkHttp(manifest, written, context);
  if (kind === 'mcp') return (await import('../../kinds/mcp/check-mcp.js')).checkMcp(manifest, written, context);

  findings.push(...idleKeys([...Object.keys(OF_CODE), 'network_policy'], written, kind));
  const codeless = { ...OF_CODE, network_policy: { ...manifest.network_policy, allowed_hosts: [] } };
  if (kind === 'rules') {
    if (written.side_effect) findings.push(...idleKeys(['side_effect'], written, kind));
    const { checkRules } = await import('../../kinds/rules/check-rules.js');
    return { ...codeless, kind: 'rules', side_effect: false, rules: checkRules(written, manifest, context) };
  }
  const { readWorkflow } = await import('../../kinds/workflow/check/read-workflow.js');
  const { workflow, dependencies, findings: found } = readWorkflow({ steps: written.steps, output: written.output });
  findings.push(...found);
  // The catalog turns this to true once it has seen a step with effects.
  return { ...codeless, kind: 'steps', side_effect: written.side_effect === true, workflow, dependencies };
}

function checkDependencies(refs: string[], findings: Finding[]): string[] {
  const checked = refs.flatMap((ref, at) => {
    const { id, range } = parseRef(ref);
    const known = skillId.safeParse(id).data;
    if (known && range === undefined) return [known];
    if (known && range?.trim() && semver().validRange(range)) return [`${known}@${range.trim()}`];
    findings.push({
      path: ['dependencies', at],
      message: known ? `${quote(range ?? '')} is not a version or a range.` : `${quote(ref)} is not a skill's id.`,
      fix: 'Write a skill as in geocode, geocode@1.2.0 or geocode@^1. npm packages belong in package.json.',
    });
    return [];
  });
  return [...new Set(checked)];
}
