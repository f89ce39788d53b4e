import { isBuiltin } from 'node:module';
import { extname } from 'node:path';
import { parse as parseComments } from 'comment-parser';
import { stringify } from 'yaml';
import { readBounded } from '../../../config/read-bounded.js';
import { messageOf, SkillError } from '../../../core/errors.js';
import { MANIFEST } from '../../../core/layout.js';
import { parse as parseSource } from '../../../vendor/babel.js';
import type { SkillFiles } from '../add-skills.js';
import { testFileFor } from '../templates.js';
import { type FoundFunction, findFunctions } from './find-functions.js';
import { examplesOf, signatureOf } from './signature.js';
import { TypeReader } from './type-schema.js';

const MAX_BYTES = 1024 * 1024;

export interface FromOptions {
  id: string;
  path: string;
  function?: string | undefined;
  description?: string | undefined;
}

/** Makes a skill of a copy of the file and an entry that calls one of its functions. The file is only parsed. */
export function skillFromFunction(options: FromOptions): { files: SkillFiles; notes: string[] } {
  const { id, path } = options;
  const extension = extname(path).toLowerCase();
  const { source, program, comments } = read(path, extension);
  const found = choose(findFunctions(program.body, source), options);
  const blocks = (comments ?? []).flatMap(({ value }) => parseComments(`/*${value}*/`));
  const types = new TypeReader(program.body, blocks);
  const signature = signatureOf(found, types);
  const examples = examplesOf(found, signature);
  const summary = found.doc?.tags.find(({ tag }) => ['description', 'desc', 'summary'].includes(tag));
  const description =
    options.description ?? (found.doc?.description || (summary && `${summary.name} ${summary.description}`));
  if (!description?.trim()) {
    throw new SkillError(
      'INVALID_INPUT',
      `No JSDoc comment says what ${found.name} does. Add one, or give --description.`,
    );
  }
  const manifest = {
    id,
    description: description.trim(),
    input_schema: signature.input,
    ...(Object.keys(signature.output).length > 0 && { output_schema: signature.output }),
    ...(examples.length > 0 && { examples }),
  };

  const copy = `source${extension}`;
  const common = program.sourceType === 'script' && extension !== '.mjs' && extension !== '.mts';
  const own = found.exported === undefined;
  const exporting = common
    ? `module.exports.skillFunction = ${found.name};`
    : `export { ${found.name} as skillFunction };`;
  const name = found.exported ?? 'skillFunction';
  const importing = common
    ? `const run = require('./${copy}')${name === 'default' ? '' : `.${name}`};`
    : `import { ${name} as run } from './${copy}';`;
  const call = `(${signature.args.includes('context') ? 'input, context' : 'input'}) => run(${signature.args.join(', ')})`;
  const files = {
    [MANIFEST]: `${stringify(manifest, { lineWidth: 0, aliasDuplicateObjects: false })}${EFFECT_NOTE}`,
    [copy]: own ? `${source}\n${exporting}\n` : source,
    'index.js': `${importing}\n\n/** @type {import('./.skill.js').Execute} */\nconst execute = ${call};\n\n${common ? 'module.exports =' : 'export default'} execute;\n`,
    ...testFileFor(examples.find(({ output }) => output !== undefined)),
  };

  const imported = Array.from(
    source.matchAll(/\b(?:from|import|require) *\(? *['"]([^'"\n]+)['"]/g),
    ([, path = '']) => path,
  );
  const outside = [...new Set(imported)].filter((specifier) => !isBuiltin(specifier));
  const notes = [
    types.unknown.size > 0 && `These types have no schema yet, and accept any value: ${[...types.unknown].join(', ')}.`,
    examples.length === 0 && 'No @example holds a call with literal arguments. Add "examples" to skill.yaml.',
    outside.length > 0 &&
      `The file imports ${outside.join(', ')}. Copy your own files into the skill, and list packages in its package.json.`,
  ];
  return { files, notes: notes.filter((note) => note !== false) };
}

const EFFECT_NOTE = '# If it changes nothing outside itself, this allows retries:\n# side_effect: false\n';

function read(path: string, extension: string): ReturnType<typeof parseSource> & { source: string } {
  try {
    if (!/^\.[cm]?[jt]s$/.test(extension)) throw new Error('it is not a .js or .ts file');
    const source = new TextDecoder('utf-8', { fatal: true })
      .decode(readBounded(path, MAX_BYTES, 'the limit'))
      .replace(/\r\n?/g, '\n');
    const plugins = extension.endsWith('ts') ? (['typescript'] as const) : [];
    return { ...parseSource(source, { sourceType: 'unambiguous', plugins: [...plugins] }), source };
  } catch (error) {
    throw new SkillError('INVALID_INPUT', `${path} cannot be read: ${messageOf(error)}`);
  }
}

function choose(functions: FoundFunction[], { id, path, function: wanted }: FromOptions): FoundFunction {
  const alike = (name: string): string => name.toLowerCase().replace(/[-_]/g, '');
  const tests: ((found: FoundFunction) => unknown)[] = wanted
    ? [({ name }) => name === wanted]
    : [({ name }) => alike(name) === alike(id), ({ doc, exported }) => doc && exported, ({ doc }) => doc, () => true];
  const [chosen, rival] = tests.map((test) => functions.filter(test)).find(({ length }) => length > 0) ?? [];
  if (chosen && !rival) return chosen;
  const names = functions.map(({ name }) => name).join(', ');
  throw new SkillError(
    'INVALID_INPUT',
    names
      ? `Choose a function of ${path} with --function. It has ${names}.`
      : `${path} has no function at its top level.`,
  );
}
