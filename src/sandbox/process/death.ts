import type { Child } from '../launcher/child.js';
import { isObject } from '../../core/json.js';
import type { Issue, Thrown } from '../../core/messages.js';
import { MAX_FAULTS } from '../../schema/faults.js';
import { clip } from '../../schema/values.js';
import type { ChannelViolation } from '../channel/frame-decoder.js';
import type { Redactor } from './redactor.js';

/** Why a process ended. */
export interface Death {
  code: 'PROCESS_CRASHED' | 'PROCESS_OOM' | 'TOO_LARGE' | 'TIMEOUT';
  /** Continues "Its process …". */
  what: string;
  stack?: string | undefined;
  /** The code had no part in it. */
  external?: boolean;
}

export const ENDED_BY_HOST: Death = { code: 'PROCESS_CRASHED', what: 'was ended by Skillyard', external: true };
export const OUT_OF_MEMORY: Death = { code: 'PROCESS_OOM', what: 'ran out of memory' };

const MEMORY_WORDS = /out of memory|allocation failed|bad_alloc|Last few GCs|Fatal process OOM|\bENOMEM\b/i;
/** JavaScript cannot raise these signals. V8 does, with no message, when the kernel refuses it memory. */
const MEMORY_SIGNALS = new Set(['SIGSEGV', 'SIGTRAP', 'SIGBUS', 'SIGILL']);

export function crashed(what: string): Death {
  return { code: 'PROCESS_CRASHED', what };
}

/** For the callers of a process that served several: what the code said as it died may hold another's data. */
export function withoutWords(death: Death): Death {
  if (death.code !== 'PROCESS_CRASHED' || death.external) return death;
  return crashed("crashed. It served other callers too, so only the server's log says why");
}

export function speaksOfMemory(stderr: string): boolean {
  return MEMORY_WORDS.test(stderr);
}

/** For a process that ended without notice. */
export function deathByExit({ exitCode: status, signalCode: signal, killed }: Child, stderr: string): Death {
  // Only the sandbox's own resource monitor kills without giving a reason.
  if (killed) return { code: 'PROCESS_OOM', what: 'held more memory or threads than it may' };
  if (signal && signal !== 'SIGKILL' && speaksOfMemory(stderr)) return OUT_OF_MEMORY;
  if (signal && MEMORY_SIGNALS.has(signal)) {
    return { code: 'PROCESS_OOM', what: `ended with ${signal}, most likely for lack of memory` };
  }
  return {
    ...crashed(signal ? `was ended by ${signal}` : `exited with status ${status}`),
    stack: stderr || undefined,
    external: signal === 'SIGKILL',
  };
}

export function deathByNotice({ status, thrown }: Record<string, unknown>, redactor: Redactor): Death {
  if (thrown === undefined) return crashed(`called process.exit(${typeof status === 'number' ? status : ''})`);
  const { kind, message, stack } = readThrown(thrown, redactor);
  if (kind === 'out-of-memory') return OUT_OF_MEMORY;
  return { ...crashed(`crashed on an error that nothing caught: ${message}`), stack };
}

export function deathByViolation({ tooLarge, message }: ChannelViolation): Death {
  if (tooLarge) return { code: 'TOO_LARGE', what: `was ended for sending ${message}` };
  return crashed(`was ended for writing to descriptor 3, which belongs to Skillyard (${message})`);
}

/** Takes from the guest's account of an error only what has the right type and size. */
export function readThrown(value: unknown, redactor: Redactor): Thrown {
  const { kind, message, stack, retryable, noEffect, interrupted, dependency, issues } = isObject(value)
    ? value
    : ({} as Record<string, unknown>);
  return {
    kind: typeof kind === 'string' ? (kind as Thrown['kind']) : 'error',
    message: typeof message === 'string' ? redactor.shorten(message) : '',
    stack: typeof stack === 'string' ? redactor.shorten(stack) : undefined,
    retryable: retryable !== false,
    noEffect: noEffect === true,
    interrupted: interrupted === true,
    dependency: typeof dependency === 'string' ? dependency : undefined,
    issues: Array.isArray(issues) ? issues.slice(0, MAX_FAULTS + 1).map((one) => readIssue(one, redactor)) : undefined,
  };
}

function readIssue(value: unknown, redactor: Redactor): Issue {
  const { path, message } = isObject(value) ? value : ({} as Record<string, unknown>);
  const textOf = (text: unknown): string => (typeof text === 'string' ? clip(redactor.shorten(text), 500) : '');
  const steps: unknown[] = Array.isArray(path) ? path.slice(0, 32) : [];
  return { path: steps.map((step) => (typeof step === 'number' ? step : textOf(step))), message: textOf(message) };
}
