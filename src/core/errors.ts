import type { JsonObject } from './json.js';

/** Every error code, with whether the same call may succeed if it is simply made again. */
const RETRYABLE = {
  SKILL_NOT_FOUND: false,
  SKILL_UNAVAILABLE: false,
  INVALID_INPUT: false,
  INVALID_OUTPUT: false,
  UNAUTHENTICATED: false,
  FORBIDDEN: false,
  APPROVAL_REQUIRED: false,
  SECRET_MISSING: false,
  SKILL_EXECUTION_FAILED: true,
  NETWORK_DENIED: false,
  TIMEOUT: true,
  PROCESS_OOM: true,
  PROCESS_CRASHED: true,
  CANCELLED: false,
  OUTCOME_UNKNOWN: false,
  CIRCUIT_OPEN: true,
  OVERLOADED: true,
  RATE_LIMITED: true,
  IDEMPOTENCY_CONFLICT: false,
  DEPENDENCY_CYCLE: false,
  DEPTH_EXCEEDED: false,
  TOO_LARGE: false,
  NOT_FOUND: false,
  STORE_UNAVAILABLE: true,
  INTERNAL_ERROR: false,
} as const;

export type ErrorCode = keyof typeof RETRYABLE;
export const ERROR_CODES = Object.keys(RETRYABLE) as ErrorCode[];

/** An error as results carry it. */
export interface ErrorBody {
  code: ErrorCode;
  message: string;
  retryable: boolean;
  details: JsonObject;
}

export interface SkillErrorOptions {
  retryable?: boolean;
  details?: JsonObject;
  /** The skill's code declares that it changed nothing before it failed. */
  noEffect?: boolean;
  cause?: unknown;
}

/** The one error type. Its message says what was wrong and what to do next. */
export class SkillError extends Error {
  override readonly name = 'SkillError';
  readonly code: ErrorCode;
  readonly retryable: boolean;
  readonly details: JsonObject;
  readonly noEffect: boolean;

  constructor(code: ErrorCode, message: string, options: SkillErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.retryable = options.retryable ?? RETRYABLE[code];
    this.details = options.details ?? {};
    this.noEffect = options.noEffect ?? false;
  }

  toJSON(): ErrorBody {
    return { code: this.code, message: this.message, retryable: this.retryable, details: this.details };
  }
}

/** Anything but a `SkillError` is a fault of Skillyard's own. */
export function asSkillError(error: unknown): SkillError {
  if (error instanceof SkillError) return error;
  return new SkillError('INTERNAL_ERROR', `Skillyard failed unexpectedly: ${messageOf(error)}`, { cause: error });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function cancelled({ noEffect = false } = {}): SkillError {
  return new SkillError('CANCELLED', 'The call was cancelled.', { noEffect });
}

export function invalidInput(message: string): SkillError {
  return new SkillError('INVALID_INPUT', message);
}
