import { win32 } from 'node:path';
import { parsePackage } from '../../core/mcp-tool.js';
import { LeftOut, type Wanted } from './wanted.js';

type Launched = Pick<Wanted, 'source' | 'args' | 'notes'> & Partial<Pick<Wanted, 'command' | 'with' | 'headers'>>;

const NPM_RUNNERS = ['npx', 'bunx', 'pnpx', 'npm exec', 'pnpm dlx', 'yarn dlx', 'bun x'];
const PYPI_RUNNERS = ['uvx', 'uv tool run', 'pipx run'];
const TAKES_VALUE =
  /^(-[pwcif]|--(package|registry|cache|prefix|loglevel|node-options|from|spec|with(-.+)?|python|(default-|extra-)?index(-url|-strategy)?|find-links|constraints?|directory|env-file|prerelease|exclude-newer|(refresh|reinstall|upgrade)-package))$/;
const HARMLESS = /^(-[yq]|--(yes|quiet|silent|refresh|no-cache|isolated|prefer-(on|off)line))$/;
/** These would fetch the package from elsewhere, and one of the same name in the default registry may be a stranger's. */
const OTHER_REGISTRY = /^(-[if]|--(registry|(default-|extra-)?index(-url)?|find-links))$/;

/** Says which server a command line starts. A runner such as npx is not run: its package is installed and pinned. */
export function readCommand(program: string, args: string[]): Launched {
  const name = win32
    .basename(program)
    .replace(/\.(cmd|exe)$/i, '')
    .toLowerCase();
  if (name === 'cmd' && args[0]?.toLowerCase() === '/c') return readCommand(args[1] ?? '', args.slice(2));
  const after = (runners: string[]): string[] | undefined => {
    const runner = runners.find((each) => `${[name, ...args].join(' ')} `.startsWith(`${each} `));
    return runner === undefined ? undefined : args.slice(runner.split(' ').length - 1);
  };
  const [forNpm, forPypi] = [after(NPM_RUNNERS), after(PYPI_RUNNERS)];
  if (forNpm) return readNpx(forNpm);
  if (forPypi) return readUvx(forPypi);
  if (['docker', 'podman', 'nerdctl', 'wsl', 'ssh'].includes(name))
    throw new LeftOut(`It is started by ${name}, which the sandbox cannot confine. Import its package, or its URL.`);
  if (['uv', 'poetry', 'pipenv'].includes(name))
    throw new LeftOut(`${name} installs as it starts. Install once, then import exec:.venv/bin/python -- SCRIPT.`);
  return { source: { exec: program }, args, notes: [] };
}

function readNpx(words: string[]): Launched {
  const {
    taken,
    rest: [first = '', ...args],
    notes,
  } = readOptions(words, ['-p', '--package']);
  if (taken.length > 1) throw new LeftOut('It installs several packages. Import the one that is the server.');
  const source = parsePackage('npm', taken[0]?.[1] ?? first);
  if (!source) throw notFromRegistry('npm');
  if (args[0] === '--') args.shift();
  if (source.name === 'mcp-remote') return readBridge(args);
  return { source, args, notes, ...(taken[0] && { command: first }) };
}

function readUvx(words: string[]): Launched {
  const {
    taken,
    rest: [first = '', ...args],
    notes,
  } = readOptions(words, ['--from', '--spec', '--with', '-w']);
  const from = taken.find(([option]) => option === '--from' || option === '--spec');
  const more = taken.filter((each) => each !== from).flatMap(([, list]) => list.split(/,(?![^[]*\])(?=\s*[a-z])/i));
  const spec = (from?.[1] ?? first).replace(/@latest$/, '');
  const [, ranged] = /^([^<>~!]+?)\s*[<>~!]/.exec(spec) ?? [];
  const source = parsePackage('pypi', ranged ?? spec);
  if (!source) throw notFromRegistry('PyPI');
  return { source, args, notes, with: [...more, ...(ranged ? [spec] : [])], ...(from && { command: first }) };
}

/** mcp-remote only carries messages to a URL, which Skillyard does itself. */
function readBridge(args: string[]): Launched {
  const url = args.find((word) => /^https?:\/\//i.test(word));
  if (url === undefined) throw new LeftOut('It runs mcp-remote with no URL.');
  const headers = args.filter((_, at) => args[at - 1] === '--header').map((header) => splitAt(header, ':'));
  const notes = ['Skillyard connects to the URL itself, in place of mcp-remote.'];
  return { source: { url }, args: [], headers: Object.fromEntries(headers), notes };
}

/** Reads a runner's own options, which end at the package. */
function readOptions(
  words: string[],
  wanted: string[],
): { taken: [string, string][]; rest: string[]; notes: string[] } {
  const rest = [...words];
  const taken: [string, string][] = [];
  const notes: string[] = [];
  while (rest[0]?.startsWith('-')) {
    const word = rest.shift() as string;
    if (word === '--') break;
    const [option, attached] = splitAt(word, '=');
    const value = word === option && TAKES_VALUE.test(option) ? (rest.shift() ?? '') : attached;
    if (OTHER_REGISTRY.test(option))
      throw new LeftOut(
        `It names a registry with ${option}. Set that in npm's or pip's own settings, and remove the option.`,
      );
    if (wanted.includes(option)) taken.push([option, value]);
    else if (!HARMLESS.test(option)) notes.push(`The runner's option ${option} is not used.`);
  }
  return { taken, rest, notes };
}

/** At the first separator. Without one, the second part is empty. */
export function splitAt(text: string, separator: string): [string, string] {
  const [first = '', ...others] = text.split(separator);
  return [first.trim(), others.join(separator).trim()];
}

function notFromRegistry(registry: string): LeftOut {
  return new LeftOut(
    `It names no package of ${registry}, but perhaps a repository or a folder. Install it, and import it with exec:.`,
  );
}
