import { unescape } from 'node:querystring';
import { invalidInput } from '../../core/errors.js';

export interface GitAddress {
  /** With no password or token: it may be shown and stored. */
  url: string;
  protocol: string;
  /** From after a `#`. */
  ref?: string | undefined;
  login?: { origin: string; username: string; password: string };
}

/** As in git@example.com:team/skills.git. Neither user nor host can start with a dash. */
const SCP_LIKE = /^\w[\w.-]*@\w[\w.-]*:(?![-:])[\w./~+-]+$/;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function isGitAddress(text: string): boolean {
  return /^[a-z][\w+.-]*(:\/\/|::)/i.test(text) || /^[^/\s]+@[^/\s]+:/.test(text);
}

/** Its messages never repeat the text, which may hold a token. */
export function parseGitAddress(text: string): GitAddress {
  const [address = '', ...fragment] = text.replace(/^git\+/i, '').split('#');
  const ref = fragment.join('#') || undefined;
  if (SCP_LIKE.test(address)) return { url: address, protocol: 'ssh', ref };
  const url = URL.parse(address);
  const protocol = url?.protocol.slice(0, -1) ?? '';
  const allowed =
    ['https', 'ssh', 'file'].includes(protocol) || (protocol === 'http' && LOOPBACK.test(url?.hostname ?? ''));
  if (!url || !allowed || (protocol === 'ssh' && !/^(\w[\w.-]*)?@[\w[]/.test(`${url.username}@${url.hostname}`))) {
    throw invalidInput(
      'A git URL starts with https://, ssh://, file:// or user@host:, and plain http:// is for loopback only.',
    );
  }
  if (/\.(tgz|tar\.gz|zip)$/i.test(url.pathname))
    throw invalidInput('A URL must name a git repository. Download an archive first, and name the file.');
  if (url.search !== '') throw invalidInput('A git URL has no query. Give a token as in https://user:TOKEN@host/path.');
  const [username = '', password = ''] = [url.username, url.password].map((part) => unescape(part));
  if (/\p{Cc}/u.test(username + password)) throw invalidInput('The name or token in the URL has a control character.');
  url.password = '';
  if (protocol === 'ssh') return { url: url.href, protocol, ref };
  // A token is often given in the place of the user.
  url.username = '';
  return {
    url: url.href,
    protocol,
    ref,
    ...(username + password && { login: { origin: url.origin, username, password } }),
  };
}
