import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { readSource } from '../../../build/source.js';
import type { Limits } from '../../../config/settings.js';
import { readYaml } from '../../../config/yaml/read-yaml.js';
import { SkillError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import { MANIFEST } from '../../../core/layout.js';
import type { Manifest } from '../../../core/manifest.js';
import type { Skill } from '../../../core/skill.js';
import { checkManifest } from '../../../kinds/kinds.js';
import { compileInput } from '../../../schema/input.js';
import { compileOutput } from '../../../schema/output.js';
import type { RecordedCall } from './recorded-calls.js';
import { spliceYaml } from './splice-yaml.js';
import { EVIDENCE, editsBetween, Tightener } from './tighten.js';

export interface Suggestion {
  file: string;
  /** The recorded calls that fit today's schemas, and how many different inputs they have. */
  calls: number;
  distinct: number;
  /** Empty where there is nothing to propose. */
  diff: string;
  text: string;
  withheld: string[];
}

type Payloads = Pick<RecordedCall, 'input'> & Partial<RecordedCall>;

/** Proposes schemas that every recorded call and every passing example still fits. */
export async function suggestSchemas(
  dir: string,
  skill: Skill,
  recorded: RecordedCall[],
  limits: Limits,
): Promise<Suggestion> {
  const file = `${skill.folder}/${MANIFEST}`;
  const before = readFileSync(join(dir, file), 'utf8');
  // Calls from before an edit say nothing about the skill as it is.
  const fitsNow = fitting(skill.manifest, limits);
  const calls = recorded.filter(fitsNow);
  const inputs = new Map<string, number>();
  const numbered = calls.map((call) => {
    const key = JSON.stringify(call.input);
    if (!inputs.has(key)) inputs.set(key, inputs.size);
    return { ...call, call: inputs.get(key) ?? 0 };
  });
  if (inputs.size < EVIDENCE.calls) {
    const message = `The log holds ${inputs.size} different successful ${inputs.size === 1 ? 'call' : 'calls'} of ${skill.id}@${skill.version} with payloads, and a proposal needs ${EVIDENCE.calls}.`;
    throw new SkillError('INVALID_INPUT', message);
  }
  const examples = skill.manifest.examples.filter((example) => !example.error && fitsNow({ input: example.input }));

  const { files } = await readSource(dir, skill.folder, limits);
  const code = [...files].filter(([name]) => /\.([cm]?[jt]s|py)$/.test(name)).map(([, bytes]) => bytes.toString());
  const tightener = new Tightener(new Set([before, ...code].join('\n').match(/[\p{L}\p{N}_]+(?:-[\p{L}\p{N}_]+)*/gu)));
  const written = readYaml(MANIFEST, Buffer.from(before)).value ?? {};
  const edits = (['input', 'output'] as const).flatMap((side) => {
    const key = `${side}_schema`;
    const schema = (written[key] ?? undefined) as JsonObject | undefined;
    const seen = numbered.map(({ call, caller, [side]: value }) => ({ call, caller, value }));
    // An example shows what its author means to allow, though no caller has sent it yet. Its output may be partial.
    if (side === 'input')
      seen.push(...examples.map(({ input }) => ({ call: 0, caller: seen[0]?.caller ?? '', value: input })));
    return editsBetween(schema, tightener.tighten(schema ?? {}, seen, [key]), [key]);
  });

  const text = spliceYaml(before, edits);
  const { manifest } = await checkManifest(Buffer.from(text));
  if (!manifest || ![...calls, ...examples.map(({ input }) => ({ input }))].every(fitting(manifest, limits))) {
    const message = `No proposal could be made that keeps ${file} valid and fits every recorded call. "skillyard check" may name a cause.`;
    throw new SkillError('INVALID_INPUT', message);
  }
  const patch = (): string =>
    createTwoFilesPatch(`a/${file}`, `b/${file}`, before, text, undefined, undefined, {
      context: 3,
      headerOptions: FILE_HEADERS_ONLY,
    });
  const withheld = tightener.withheld.map((path) => path.filter((step) => step !== 'properties').join('.'));
  return { file, calls: calls.length, distinct: inputs.size, diff: text === before ? '' : patch(), text, withheld };
}

function fitting({ input_schema, output_schema }: Manifest, limits: Limits): (call: Payloads) => boolean {
  const checkInput = compileInput(input_schema);
  const checkOutput = compileOutput(output_schema);
  return ({ input, output }) => {
    try {
      if (output !== undefined) checkOutput(output, limits);
      return !checkInput(input, limits).repairs;
    } catch {
      return false;
    }
  };
}
