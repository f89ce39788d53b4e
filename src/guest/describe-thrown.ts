import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import type { LoadParams, Thrown } from '../core/messages.js';
import { DependencyError } from './invoke.js';
import { MAY_START_PROGRAMS } from './programs.js';

const MAX_CAUSES = 16;
/** A file whose module type Node would get wrong runs from a copy, such as `index.js.mjs`. Errors name the original. */
const SIBLING = /(\.[cm]?[jt]s)\.[cm]js\b/g;
const REFUSALS = new Set(['EACCES', 'EPERM', 'EROFS', 'ENOSYS', 'ERR_ACCESS_DENIED']);
const READING = new Set(['open', 'scandir', 'opendir', 'copyfile']);
/** The codes and names by which Node and the common HTTP clients report a broken connection, or their own timeout. */
const INTERRUPTIONS =
  /^(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|ERR_STREAM_PREMATURE_CLOSE|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT|RES_CONTENT_LENGTH_MISMATCH)|TimeoutError|AbortError|CanceledError)$/;

type Fields = Partial<
  Record<'name' | 'message' | 'stack' | 'code' | 'syscall' | 'path' | 'permission' | 'retryable' | 'effect', unknown>
> & { cause?: unknown; errors?: unknown };

/** The last line of a failed require's message, which would tell callers where Skillyard is installed. */
const REQUIRED_BY_GUEST = `\n- ${__filename}`;

export type Wording = Pick<LoadParams, 'root' | 'textLength' | 'scratch' | 'folderHint'>;

/** Puts whatever was thrown into words for the host. `secret` is one that the code read and did not declare. */
export function describeThrown(thrown: unknown, wording: Wording, secret?: string): Thrown {
  const { root, textLength } = wording;
  const tidy = (text: string): string =>
    relativeTo(root, text.replaceAll(REQUIRED_BY_GUEST, '')).replace(SIBLING, '$1').slice(0, textLength);
  try {
    const error: Fields = Object(thrown);
    const chain = causesOf(error);
    const stack = chain.flatMap((link) => (typeof link.stack === 'string' ? [link.stack] : [])).join('\nCaused by ');
    const kind = kindOf(error, chain);
    const hint =
      chain.map((link) => hintFor(link, wording)).find(Boolean) ??
      (secret &&
        kind === 'error' &&
        `(The code read the secret ${secret}, which skill.yaml does not declare. Add "required_secrets: [${secret}]".)`);
    const message = [wordsOf(thrown, chain), hint].filter(Boolean).join(' ');
    return {
      kind,
      message: tidy(message),
      ...(stack && { stack: tidy(withoutOwnFrames(stack)) }),
      ...(error.retryable === false && { retryable: false }),
      ...(error.effect === 'none' && { noEffect: true }),
      ...(chain.some(isInterruption) && { interrupted: true }),
      ...(thrown instanceof DependencyError && { dependency: thrown.callId }),
    };
  } catch {
    return { kind: 'error', message: 'The code threw a value that cannot be read.' };
  }
}

/** Shows paths relative to the skill, since the sandbox's private folder means nothing to the author. */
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
  return typeof thrown === 'string' ? thrown : inspect(thrown, { breakLength: Infinity, maxStringLength: null });
}

function kindOf(error: Fields, chain: Fields[]): Thrown['kind'] {
  if (error instanceof DependencyError) return 'error';
  if (error.code === 'INVALID_INPUT') return 'invalid-input';
  if (chain.some(({ code }) => code === 'NETWORK_DENIED')) return 'network-denied';
  return chain.some(isFailedAllocation) ? 'out-of-memory' : 'error';
}

function isInterruption({ code, name }: Fields): boolean {
  return INTERRUPTIONS.test(String(code)) || INTERRUPTIONS.test(String(name));
}

/**
 * Matches only the errors of Node and V8 themselves. Another error with the same words may come from a remote service.
 */
function isFailedAllocation(error: Fields): boolean {
  if (error.code === 'ERR_MEMORY_ALLOCATION_FAILED') return true;
  return error instanceof RangeError && error.message === 'Array buffer allocation failed';
}

function hintFor(error: Fields, wording: Wording): string | undefined {
  const { code, syscall, path, permission } = error;
  const starts = String(syscall).startsWith('spawn') || permission === 'ChildProcess';
  if (starts && !MAY_START_PROGRAMS)
    return '(The sandbox lets a skill start no programs unless it lists them in skill.yaml, as in "programs: [git]".)';
  if (starts && (code === 'ENOENT' || code === 'EACCES')) {
    return '(The program or its working folder is missing or out of reach. List it under "programs" in skill.yaml, and "skillyard check" says what it needs.)';
  }
  if (starts) return undefined;
  if (typeof code !== 'string' || !REFUSALS.has(code)) return undefined;
  if (path === undefined && permission === undefined) return '(The sandbox does not allow this operation.)';
  if (wording.folderHint) return wording.folderHint;
  if (isOutsideRead(error, wording))
    return '(The sandbox lets a skill use only the files in its own folder. Put the file there, or pass it in an input field with "format: file".)';
  if (wording.scratch)
    return '(The sandbox lets this skill read its own folder, and keep plain files and folders in os.tmpdir().)';
  return '(The sandbox lets a skill read only the files in its own folder, and write none. Keep state in context.cache, or ask for a temporary folder with "filesystem: { scratch: true }".)';
}

/** The error does not say how the file was opened. But a read is refused only where the file exists, and is not the skill's. */
function isOutsideRead({ syscall, path, permission }: Fields, { root, scratch }: Wording): boolean {
  if (permission !== undefined) return permission === 'FileSystemRead';
  const file = resolve(String(path));
  if (!READING.has(String(syscall)) || [root, scratch].some((own) => own && file.startsWith(`${own}/`))) return false;
  try {
    return statSync(file, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}

function withoutOwnFrames(stack: string): string {
  const isOwn = (line: string): boolean =>
    line.startsWith('    at ') && (line.includes(__filename) || line.includes('node:'));
  return stack
    .split('\n')
    .filter((line) => !isOwn(line))
    .join('\n');
}
