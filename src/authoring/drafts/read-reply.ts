import { isIP } from 'node:net';
import { MANIFEST } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { formatProblem } from '../../core/problem.js';
import { checkManifest } from '../../kinds/kinds.js';

export const BOUNDS = { files: 12, bytes: 256 * 1024, hosts: 5, secrets: 5, timeoutMs: 60_000 };

/** Any other key starts the skill by itself, reaches other skills, matches a role or raises a limit. */
export const ALLOWED_KEYS = [
  'id',
  'description',
  'version',
  'name',
  'input_schema',
  'output_schema',
  'examples',
  'side_effect',
  'timeout_ms',
  'network_policy',
  'required_secrets',
  'config_schema',
  'approval_required',
];

/** No folders, dotfiles or package.json: nothing escapes, hides, or has npm fetch a package that a model named. */
const CODE_FILE = /^[a-z][a-z0-9_-]{0,40}\.[jt]s$/;
const LOCAL_NAME = /(^|\.)(localhost|local|localdomain|internal|intranet|corp|home|lan|arpa|svc)$/;

export type Reply = { files: Record<string, string>; manifest: Manifest } | { faults: string[] };

/** Takes the files out of a model's answer, if they keep within the bounds. */
export async function readReply(answer: string, idFault: (id: string) => string | undefined): Promise<Reply> {
  const text = answer.slice(answer.lastIndexOf('</think>') + 1).replaceAll('\r\n', '\n');
  if (Buffer.byteLength(text) > BOUNDS.bytes) return { faults: [`The answer is over ${BOUNDS.bytes} bytes.`] };
  const files = new Map<string, string>();
  const faults: string[] = [];
  const [, ...parts] = text.split(/<file +(?:path|name)=["']([^"'\n]{0,200})["'] *>/);
  if (parts.length > 2 * BOUNDS.files) return { faults: [`A skill may have at most ${BOUNDS.files} files.`] };
  for (let at = 0; at < parts.length; at += 2) {
    const [name = '', body = ''] = parts.slice(at, at + 2);
    const end = body.lastIndexOf('</file>');
    const refuse = (fault: string): void => void faults.push(`${JSON.stringify(name)} ${fault}`);
    if (name !== MANIFEST && !CODE_FILE.test(name)) {
      refuse('is not allowed. Write only skill.yaml and .ts or .js files with plain lowercase names, in no folder.');
    } else if (files.has(name)) refuse('is given twice.');
    else if (end === -1) refuse('has no </file>. If the answer was cut off, write less.');
    else files.set(name, unfenced(body.slice(0, end)));
  }
  const written = files.get(MANIFEST);
  if (written === undefined) faults.push('There is no <file path="skill.yaml">. Give every file, whole.');
  if (written === undefined || faults.length > 0) return { faults };

  const { manifest, lines, problems } = await checkManifest(Buffer.from(written));
  if (!manifest) return { faults: problems.map(formatProblem) };
  faults.push(...excesses(manifest, Object.keys(lines)), ...[idFault(manifest.id) ?? []].flat());
  // An editor would fetch the schema that such a line names.
  if (written.includes('yaml-language-server')) faults.push('Leave out the yaml-language-server comment.');
  return faults.length > 0 ? { faults } : { files: Object.fromEntries(files), manifest };
}

function excesses({ network_policy, required_secrets, timeout_ms }: Manifest, keys: string[]): string[] {
  const hosts = network_policy.allowed_hosts;
  return [
    ...keys.filter((key) => !ALLOWED_KEYS.includes(key)).map((key) => `A generated skill may not use "${key}".`),
    ...hosts
      .filter((host) => !isPublicName(host))
      .map(
        (host) => `The host "${host}" is not one public name. Wildcards, addresses and local names are not allowed.`,
      ),
    ...(hosts.length > BOUNDS.hosts ? [`Ask for at most ${BOUNDS.hosts} hosts.`] : []),
    ...(required_secrets.length > BOUNDS.secrets ? [`Ask for at most ${BOUNDS.secrets} secrets.`] : []),
    ...(timeout_ms > BOUNDS.timeoutMs ? [`timeout_ms may be at most ${BOUNDS.timeoutMs}.`] : []),
  ];
}

function isPublicName(host: string): boolean {
  const name = host.replace(/:\d+$/, '');
  return /^[a-z0-9-]+(\.[a-z0-9-]+)+$/.test(name) && !isIP(name) && !LOCAL_NAME.test(name);
}

/** Models often put a Markdown fence inside the tags. */
function unfenced(body: string): string {
  const text = body.trim();
  const fenced = /^```\w*\n/.test(text) && text.endsWith('```');
  return `${(fenced ? text.slice(text.indexOf('\n') + 1, -3) : text).trimEnd()}\n`;
}
