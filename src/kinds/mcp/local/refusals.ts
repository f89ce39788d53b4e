import { dirname } from 'node:path';
import type { Skill } from '../../../core/skill.js';
import { isListed, refusalNote } from '../../../sandbox/process/failures.js';
import type { ProcessFolder } from '../../../sandbox/sandbox.js';

/** As Node, Python and the C library word it. A database's "permission denied for table" is none of ours. */
const REFUSED_FILE = /(?:\bE(?:ACCES|ROFS)\b|\[Errno 13\]|: Permission denied\b)/;
const PATH = /['"](\/[^'"\n]+)['"]|(?:^|\s)(\/[^\s:'"]+)/;
const NETWORK_WORDS =
  /fetch|connect|network|resolve host|resolution|socket|request|getaddrinfo|not known|ENOTFOUND|EAI_|EACCES|dns/i;
const AGAIN = 'import the server again with';

/** The refused host that the server's own words name, if any. */
export function hostNamedIn(words: string, refused: string[]): string | undefined {
  const text = words.toLowerCase();
  const named = refused.filter((target) => text.includes(target.replace(/:\d+$/, '')));
  return named.findLast((target) => text.includes(target)) ?? named.at(-1);
}

/** A server may be refused hosts in the background, which then have nothing to do with its failure. */
export function likelyHost(words: string, refused: string[]): string | undefined {
  return NETWORK_WORDS.test(words) ? refused.findLast((target) => !target.startsWith('[')) : undefined;
}

export function hostNote(skill: Skill, host: string): string {
  const operatorDecides = skill.allowedHosts.join() !== skill.manifest.network_policy.allowed_hosts.join();
  if (operatorDecides || isListed(skill, host)) return refusalNote(skill, host);
  return ` The sandbox refused its connection to ${host}. To allow that, ${AGAIN} --host ${host}, which adds it to network_policy.allowed_hosts.`;
}

/** Says how to allow a path, where the server's words tell of one that was refused. */
export function folderNote(words: string, folders: readonly ProcessFolder[]): string {
  const line = words.split('\n').findLast((each) => REFUSED_FILE.test(each));
  if (line === undefined) return '';
  const [, quoted, path = quoted] = PATH.exec(line) ?? [];
  if (path === undefined && !/\bE[A-Z]+\b|Errno/.test(line)) return '';
  const granted = folders.find((folder) => `${path}/`.startsWith(`${folder.path}/`));
  if (granted?.access === 'read')
    return ` The sandbox lets it only read there. To allow writing, ${AGAIN} --folder ${granted.path}:write.`;
  if (granted) return '';
  if (path?.includes('/.skillyard/'))
    return ` A server cannot write beside its own code. For a folder that lasts, ${AGAIN} --data, and point it to \${folders.data}.`;
  const isFolder = /scandir|opendir|chdir|mkdir/.test(line);
  const folder = path === undefined ? 'PATH' : isFolder ? path : dirname(path);
  return ` The sandbox gives a server only the folders that it was granted. To allow this one, ${AGAIN} --folder ${folder} to read, or --folder ${folder}:write.`;
}
