import { problemIn } from '../config/yaml/finding.js';
import { BuildFailure } from './build-failure.js';

export const REQUIREMENTS = 'requirements.txt';

const NAME = /^[a-z\d][\w.-]*/i;
const EXTRAS = /^\[[\w., -]*\]/;
const VERSION = /^(===?|[~!<>]=|[<>]) ?[\w.*+!-]+$/;
/** pip takes a word that starts with a dash for an option, wherever it stands. */
const MARKER = /^(?!.* -)[\w .'"<>=!~(),*+-]+$/;
const HASH = / --hash[= ](sha(?:256|384|512):[\da-f]+)(?= |$)/gi;
/** pip takes such a name for a file. */
const ARCHIVE = /\.(whl|zip|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)$/i;

/** The file's requirements, each written anew from parts that were checked. pip never sees the file itself. */
export function readRequirements(bytes: Uint8Array | undefined): string[] {
  const text = new TextDecoder().decode(bytes);
  if (text.includes('\0')) throw BuildFailure.of(REQUIREMENTS, 'The file is not in UTF-8.', 'Save it as UTF-8.');
  const requirements: string[] = [];
  let joined = '';
  for (const [index, line] of [...text.split(/\r\n?|\n/), ''].entries()) {
    joined += line.replace(/(^|\s)#.*/s, '').trimEnd();
    if (joined.endsWith('\\')) {
      joined = `${joined.slice(0, -1)} `;
      continue;
    }
    const written = joined.replace(/\s+/g, ' ').trim();
    joined = '';
    if (written !== '') requirements.push(rewrite(written) ?? refuse(written, index + 1));
  }
  return requirements;
}

function rewrite(written: string): string | undefined {
  const hashes = Array.from(written.matchAll(HASH), ([, hash = '']) => ` --hash=${hash.toLowerCase()}`);
  const [wanted = '', marker, ...more] = written.replace(HASH, '').split(';');
  const [name] = NAME.exec(wanted) ?? [];
  if (name === undefined || more.length > 0) return undefined;
  const rest = wanted.slice(name.length).trim();
  const [extras = ''] = EXTRAS.exec(rest) ?? [];
  const range = rest
    .slice(extras.length)
    .trim()
    .replace(/^\((.*)\)$/, '$1');
  const versions = range === '' ? [] : range.split(',').map((version) => version.trim());
  if (!versions.every((version) => VERSION.test(version))) return undefined;
  if ([name, ...versions].some((part) => ARCHIVE.test(part))) return undefined;
  if (marker !== undefined && !MARKER.test(` ${marker}`)) return undefined;
  const requirement = `${name}${extras}${versions.join(',')}`.replaceAll(' ', '');
  return `${requirement}${marker === undefined ? '' : ` ; ${marker.trim()}`}${hashes.join('')}`;
}

/** The line is not quoted: a URL may hold a password. */
function refuse(written: string, line: number): never {
  const finding = written.startsWith('-')
    ? {
        message: 'A skill cannot give pip options, other files or editable packages.',
        fix: "List each package here. The index comes from the operator's own pip settings.",
      }
    : {
        message: 'This is not a package from the index.',
        fix: 'Write a name and a version, as in httpx==0.28.1. URLs and paths are not installed.',
      };
  throw new BuildFailure([problemIn(REQUIREMENTS, finding, line)]);
}
