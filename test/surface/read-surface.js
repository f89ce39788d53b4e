import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CLI } from '../support/project.js';

const COMMON_OPTIONS = new Set(['--dir <project>', '--json', '--verbose', '--help', '-h']);

/** The command, its options and the commands under it, as `--help` shows them. One process runs at a time. */
export async function commandsUnder(dir, words = [], operands = '') {
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, ...words, '--help'], { cwd: dir });
  const name = ['skillyard', ...words].join(' ');
  const found = [`${name}${operands}`];
  for (const section of stdout.split('\n\n').filter((text) => !text.startsWith('Arguments:'))) {
    for (const [, term] of section.matchAll(/^ {2}(\S+(?: \S+)*)/gm)) {
      if (term.startsWith('-')) {
        const own = term.split(', ').filter((option) => words.length === 0 || !COMMON_OPTIONS.has(option));
        // Only whether it takes a value matters to a script, not what the help calls that.
        found.push(...own.map((option) => `${name} ${option.replace(/<.*>/, 'VALUE').replace(/\[.*\]/, '[VALUE]')}`));
      } else {
        const [word, ...rest] = term.split(' ').filter((part) => part !== '[options]');
        const inner = rest.map((operand) => ` ${operand}`).join('');
        if (word !== 'help') found.push(...(await commandsUnder(dir, [...words, word], inner)));
      }
    }
  }
  return found;
}

/** Each route of an OpenAPI document, with its query parameters and the keys of its JSON body. */
export function routesOf(document) {
  return Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { parameters = [], requestBody }]) => {
      const route = `${path} ${method.toUpperCase()}`;
      const body = requestBody?.content['application/json']?.schema;
      return [
        route,
        ...parameters.filter((each) => each.in !== 'path').map((each) => `${route} ${each.in} ${each.name}`),
        ...keysOf(body, document).map((key) => `${route} body ${key}`),
      ];
    }),
  );
}

/** The path of every key in a JSON Schema, such as `triggers[].cron` or `roles.*.allow`. */
export function keysOf(schema, root = schema, path = '', followed = []) {
  if (typeof schema !== 'object' || schema === null) return [];
  const { $ref, properties = {}, additionalProperties, items, anyOf = [], oneOf = [], allOf = [] } = schema;
  if ($ref) {
    const [, ...steps] = $ref.split('/');
    const target = steps.reduce((node, step) => node[step], root);
    return followed.includes($ref) ? [] : keysOf(target, root, path, [...followed, $ref]);
  }
  const under = (key) => (path === '' ? key : `${path}.${key}`);
  const within = (inner, innerPath) => keysOf(inner, root, innerPath, followed);
  return [
    ...Object.entries(properties).flatMap(([key, inner]) => [under(key), ...within(inner, under(key))]),
    ...within(additionalProperties, under('*')),
    ...within(items, `${path}[]`),
    ...[...anyOf, ...oneOf, ...allOf].flatMap((branch) => within(branch, path)),
  ];
}

/** The names that a declaration file exports, types included. */
export function declaredIn(text) {
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) => names.split(','));
  const defined = [...text.matchAll(/^export (?:declare )?(?:interface|type|function|class|const) (\w+)/gm)];
  return [...listed.flatMap((name) => /(\w+)\s*$/.exec(name)?.[1] ?? []), ...defined.map(([, name]) => name)];
}
