import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { InitContext, SkillContext } from '../core/context.js';
import type { Side } from '../core/messages.js';
import { asAiTool } from './schemas/ai-tool.js';
import { findSchema, isFields, type Parse, parserOf } from './schemas/author-schemas.js';

export interface SkillModule {
  execute(input: unknown, context: SkillContext): unknown;
  validateInput?: (input: unknown, context: SkillContext) => unknown;
  onInit?: (context: InitContext) => unknown;
  onDestroy?: () => unknown;
  schemas: Record<Side, unknown>;
  parseInput: Parse | undefined;
  parseOutput: Parse | undefined;
  /** The object that has `execute`, where it has a schema too, as a tool of the AI SDK does. */
  tool: Exports | undefined;
  needsApproval: boolean;
}

type Exports = Record<string, unknown>;
type Hook = (...args: unknown[]) => unknown;

/** Imports the entry, and finds the function and its hooks wherever the author's module style put them. */
export async function loadSkill(root: string, entry: string): Promise<SkillModule> {
  const path = join(root, entry);
  // To import CommonJS, Node would first start a second loader and scan the whole file for the names of its exports.
  const namespace = isPlainlyCommonJs(root, entry)
    ? { default: require(path) as unknown }
    : ((await import(pathToFileURL(path).href)) as Exports);
  const outer = namespace.default as Exports | undefined;
  // CommonJS that was compiled from a module has its default export one level down.
  const main: unknown = outer?.default ?? outer;
  const holders: unknown[] = [main, outer, namespace];
  let execute = findHook(holders, 'execute');
  if (!execute && typeof main === 'function' && !isSkillClass(main)) execute = main as Hook;
  if (!execute) {
    holders.unshift(findSkillObject([main, ...Object.values(namespace), ...Object.values(outer ?? {})]));
    execute = findHook(holders, 'execute');
  }
  if (!execute) {
    throw new Error(
      `${entry} exports no function to run. Write "export default async function execute(input, context) {…}", ` +
        'or assign that function to module.exports. Of several tools, name one in skill.yaml, as in "entry: tools.ts#weather".',
    );
  }
  const schemas = { input: findSchema(holders, 'input'), output: findSchema(holders, 'output') };
  const owner = holders.filter(isFields).find((holder) => typeof holder.execute === 'function');
  const tool = findSchema([owner], 'input') === undefined ? undefined : owner;
  return {
    execute: tool ? asAiTool(execute) : execute,
    schemas,
    parseInput: parserOf(schemas.input, 'input'),
    parseOutput: parserOf(schemas.output, 'output'),
    tool,
    needsApproval: Boolean(owner?.needsApproval),
    validateInput: findHook(holders, 'validateInput'),
    onInit: findHook(holders, 'onInit'),
    onDestroy: findHook(holders, 'onDestroy'),
  };
}

function isPlainlyCommonJs(root: string, entry: string): boolean {
  if (!/^[^/]+\.js$/.test(entry)) return entry.endsWith('.cjs');
  return (JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as { type?: unknown }).type !== 'module';
}

function findHook(holders: unknown[], name: string): Hook | undefined {
  for (const holder of holders) {
    const hook = (holder as Exports | undefined)?.[name];
    if (typeof hook === 'function') return (hook as Hook).bind(holder);
  }
  return undefined;
}

/** Of several such exports none is chosen, since a guess could run the wrong code. */
function findSkillObject(values: unknown[]): unknown {
  const [only, other] = [...new Set(values)].filter((value) => isSkillClass(value) || findHook([value], 'execute'));
  if (other) return undefined;
  return isSkillClass(only) ? new only() : only;
}

function isSkillClass(value: unknown): value is new () => unknown {
  return typeof value === 'function' && findHook([value.prototype], 'execute') !== undefined;
}
