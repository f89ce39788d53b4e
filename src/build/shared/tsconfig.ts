import { dirname, join, relative, resolve } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { quote } from '../../config/yaml/finding.js';
import { isObject } from '../../core/json.js';
import { admit, Refusal } from './boundary.js';
import { type Disk, foldersUp } from './disk.js';
import { membersOf, packageIn, unreadable } from './members.js';
import { splitSpecifier, targetsOf } from './package-map.js';

/** Its folders are absolute. */
export interface TsConfig {
  baseUrl?: string;
  outDir?: string;
  rootDir?: string;
  paths?: { from: string; map: Record<string, unknown> };
  experimentalDecorators?: boolean;
  useDefineForClassFields?: boolean;
}

/** The options that hold for the files of a folder. */
export function tsconfigFor(disk: Disk, project: string, folder: string): TsConfig {
  return disk.once(`tsconfig ${folder}`, (disk) => {
    const file = foldersUp(folder, disk.root)
      .flatMap((above) => [join(above, 'tsconfig.json'), join(above, 'jsconfig.json')])
      .find((one) => disk.isFile(one));
    return file === undefined ? {} : load(disk, project, file, []);
  });
}

/** `extending` are the files that led here, the first of which `${configDir}` stands for. */
function load(disk: Disk, project: string, file: string, extending: string[]): TsConfig {
  const written = read(disk, project, file, extending);
  const from = dirname(file);
  const config: TsConfig = {};
  for (const base of [written.extends ?? []].flat()) {
    const found = typeof base === 'string' && findBase(disk, from, base.trim().replaceAll('\\', '/'));
    if (found) Object.assign(config, load(disk, project, found, [...extending, file]));
  }
  const options = isObject(written.compilerOptions) ? written.compilerOptions : {};
  const fill = (path: unknown): string =>
    String(path)
      .trim()
      .replaceAll('\\', '/')
      .replace(/^\$\{configDir\}/, () => dirname(extending[0] ?? file));
  for (const key of ['baseUrl', 'outDir', 'rootDir'] as const)
    if (typeof options[key] === 'string') config[key] = resolve(from, fill(options[key]));
  for (const key of ['experimentalDecorators', 'useDefineForClassFields'] as const)
    if (typeof options[key] === 'boolean') config[key] = options[key];
  if (isObject(options.paths)) {
    const filled = Object.entries(options.paths).map(([key, paths]) => [key, [paths].flat().map(fill)]);
    config.paths = { from, map: Object.fromEntries(filled) as Record<string, unknown> };
  }
  return config;
}

function read(disk: Disk, project: string, file: string, extending: string[]): Record<string, unknown> {
  try {
    admit(disk, project, file);
  } catch (error) {
    const { message, fix } = error as Refusal;
    throw new Refusal(`needs the tsconfig ${quote(relative(disk.root, file))}, which ${message}`, fix);
  }
  try {
    if (extending.includes(file)) throw new Error('it extends itself');
    if (!disk.isFile(file)) throw new Error('there is no such file');
    const text = new TextDecoder().decode(disk.read(file));
    if (text.includes('\0')) throw new Error('it is not in UTF-8');
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
    const [first] = errors;
    if (first)
      throw new Error(`${printParseErrorCode(first.error)} on line ${text.slice(0, first.offset).split('\n').length}`);
    if (!isObject(value)) throw new Error('it is not a JSON object');
    return value;
  } catch (error) {
    throw unreadable(disk, file, error, 'Mend it, or the "extends" that names it.');
  }
}

/** Undefined for a base from a registry, which can name none of the workspace's paths. */
function findBase(disk: Disk, from: string, base: string): string | undefined {
  const withEnding = (path: string): string => (disk.isFile(path) || path.endsWith('.json') ? path : `${path}.json`);
  if (/^(\.\.?)?\//.test(base)) return base.includes('/node_modules/') ? undefined : withEnding(resolve(from, base));
  const { name, subpath } = splitSpecifier(base);
  const folder = membersOf(disk).get(name);
  if (folder === undefined) return undefined;
  const [exported] = targetsOf(packageIn(disk, folder)?.exports, subpath, 'require');
  return withEnding(join(folder, exported ?? (subpath === '.' ? 'tsconfig.json' : subpath)));
}
