import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import type { Thrown } from '../skill/messages.js';

const MAX_TEXT = 8000;
const MAX_CAUSES = 16;
const ALLOCATION_FAILED = /^(Array buffer allocation failed|Failed to allocate memory)/;
const REFUSALS = new Set(['EACCES', 'EPERM', 'EROFS', 'ENOSYS', 'ERR_ACCESS_DENIED']);

type Fields = Partial<
  Record<'message' | 'stack' | 'code' | 'syscall' | 'path' | 'permission' | 'retryable' | 'effect', unknown>
> & { cause?: unknown; errors?: unknown };

/** Puts whatever was thrown into words for the host. `root` is the skill's folder. */
export function describeThrown(thrown: unknown, root: string): Thrown {
  try {
    const error: Fields = Object(thrown);
    const chain = causesOf(error);
    const stack = chain.flatMap((link) => (typeof link.stack === 'string' ? [link.stack] : [])).join('\nCaused by ');
    const message = [wordsOf(thrown, chain), chain.map(hintFor).find(Boolean)].filter(Boolean).join(' ');
    return {
      kind: kindOf(error, chain),
      message: relativeTo(root, message.slice(0, MAX_TEXT)),
      ...(stack && { stack: relativeTo(root, withoutOwnFrames(stack).slice(0, MAX_TEXT)) }),
      ...(error.retryable === false && { retryable: false }),
      ...(error.effect === 'none' && { noEffect: true }),
    };
  } catch {
    return { kind: 'error', message: 'The code threw a value that cannot be read.' };
  }
}

/** The author knows files by their place in the skill, not by the sandbox's private folder. */
export function relativeTo(root: string, text: string): string {
  if (root === '' || !text.includes('/')) return text;
  return text.replaceAll(`${pathToFileURL(root).href}/`, '').replaceAll(`${root}/`, '');
}

function causesOf(error: Fields): Fields[] {
  const chain = [error];
  for (const { cause, errors } of chain) {
    for (const next of [cause, ...(Array.isArray(errors) ? errors.slice(0, MAX_CAUSES) : [])]) {
      if (typeof next === 'object' && next && chain.length < MAX_CAUSES && !chain.includes(next)) chain.push(next);
    }
  }
  return chain;
}

/** "fetch failed" says nothing without its cause. */
function wordsOf(thrown: unknown, chain: Fields[]): string {
  let words = '';
  for (const { message } of chain) {
    if (typeof message === 'string' && !words.includes(message)) words += words ? `: ${message}` : message;
  }
  if (words) return words;
  if (thrown instanceof Error) return thrown.name;
  return typeof thrown === 'string' ? thrown : inspect(thrown, { breakLength: Infinity });
}

function kindOf(error: Fields, chain: Fields[]): Thrown['kind'] {
  if (error.code === 'INVALID_INPUT') return 'invalid-input';
  if (chain.some(({ code }) => code === 'NETWORK_DENIED')) return 'network-denied';
  return chain.some((link) => ALLOCATION_FAILED.test(String(link.message))) ? 'out-of-memory' : 'error';
}

function hintFor({ code, syscall, path, permission }: Fields): string | undefined {
  const starts = String(syscall).startsWith('spawn') || permission === 'ChildProcess';
  if (starts)
    return '(The sandbox lets a skill start no programs. Use a library, or a service among its allowed hosts.)';
  if (typeof code !== 'string' || !REFUSALS.has(code)) return undefined;
  if (path === undefined && permission === undefined) return '(The sandbox does not allow this operation.)';
  return '(The sandbox lets a skill read only the files in its own folder, and write none. Keep state in context.cache.)';
}

function withoutOwnFrames(stack: string): string {
  const isOwn = (line: string): boolean =>
    line.startsWith('    at ') && (line.includes(__filename) || line.includes('node:'));
  return stack
    .split('\n')
    .filter((line) => !isOwn(line))
    .join('\n');
}
