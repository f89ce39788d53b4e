// The page of error codes.
import { ERROR_CODES, SkillError } from '../../dist/core/errors.js';
import { EXIT } from '../../dist/transports/cli/invocation.js';
import { failed } from '../../dist/transports/http/reply.js';
import { code, linkTo, page, table } from './markdown.js';

const NOT_RUN = "The skill's code did not run.";
const RAN = "The skill's code ran.";
const CUT_SHORT = 'The code may have begun, but had no effect.';
const WAIT = `Try again after \`details.retry_after_ms\`. ${NOT_RUN}`;

const MEANINGS = {
  SKILL_NOT_FOUND: `There is no such skill or version for this caller. Near matches are in \`details.suggestions\`. ${NOT_RUN}`,
  SKILL_UNAVAILABLE: `The skill does not load or start, or it is disabled. ${NOT_RUN}`,
  INVALID_INPUT: `The input or an option is wrong, by the schema, by the skill's own word, or by the answer of an HTTP skill's server. ${CUT_SHORT}`,
  INVALID_OUTPUT: `The output does not fit \`output_schema\`, or is not JSON. ${RAN}`,
  UNAUTHENTICATED: `The token is missing or bad. ${NOT_RUN}`,
  FORBIDDEN: `The caller may not do this. ${NOT_RUN}`,
  APPROVAL_REQUIRED: `The call waits for a person, as \`details.waiting\` says, or its approval has expired or no longer holds. ${NOT_RUN}`,
  SECRET_MISSING: `A secret that the skill needs is not set, is not granted to it, or is withheld. ${NOT_RUN}`,
  SKILL_EXECUTION_FAILED: "The skill's code ran, and threw an error.",
  NETWORK_DENIED: "The skill's code ran, and failed because it was refused a host.",
  TIMEOUT: `The attempt took longer than it may. ${CUT_SHORT}`,
  PROCESS_OOM: `The skill's process ran out of memory. ${CUT_SHORT}`,
  PROCESS_CRASHED: `The skill's process ended during the call. ${CUT_SHORT}`,
  CANCELLED: `The call was cancelled. ${CUT_SHORT}`,
  OUTCOME_UNKNOWN:
    'A timeout, a lack of memory, a crash, a cancellation or a cut request stopped a side effect that was under way. A person finds out what happened, and records it with `skillyard calls settle`.',
  CIRCUIT_OPEN: `So many recent calls failed that the skill's circuit breaker is open. ${WAIT}`,
  OVERLOADED: `A queue is full, or the call waited too long for its turn. ${WAIT}`,
  RATE_LIMITED: `There were too many calls in a short time. ${WAIT} An HTTP skill also gives this code when its server answers so.`,
  IDEMPOTENCY_CONFLICT: `The idempotency key was already used with other input. ${NOT_RUN}`,
  DEPENDENCY_CYCLE: 'Nested calls form a loop, which `details.chain` shows. The outer skills ran.',
  DEPTH_EXCEEDED: 'Nested calls go deeper than `limits.nesting`, as `details.chain` shows. The outer skills ran.',
  TOO_LARGE:
    "The input, the output or what was printed is past the limit that the message names. The skill's code ran, unless the cause is the input.",
  NOT_FOUND:
    'There is no such call, route or other item. For a route that exists under another method, the HTTP status is 405.',
  STORE_UNAVAILABLE:
    "The database is locked, full or damaged, or a cluster has lost Postgres or Redis. The skill's code did not run, unless the message says that it may have.",
  INTERNAL_ERROR: "Skillyard itself has a fault, and its log has the stack. The skill's code may have run.",
};

export function errorsPage() {
  const codes = ERROR_CODES.toSorted((a, b) => (a < b ? -1 : 1));
  const text = page('Error reference', 'the table of error codes', [
    'An error has a `code`, a `message`, `retryable` and `details`, through the library, `--json` and HTTP alike. Branch on the ' +
      'code. The message is for a person or a model, and says what to do next.',
    "Decide on a retry by the error's own `retryable`, which is true only when the same call is safe to make again and may then " +
      'succeed. The table gives its usual value. Where a skill with side effects ran and failed, `details.effect` is `"possible"` ' +
      'and the error is not retryable. Over HTTP, `Retry-After` is set where the wait is known.',
    'An error that has `details.dependency` comes from a nested call, so the outer skill ran, whatever is said of its code below.',
    table(['Code', 'HTTP status', 'Exit status', 'Retry'], codes.map(rowOf)),
    codes.map((name) => [`## ${code(name)}`, MEANINGS[name]]),
  ]);
  return { text, undescribed: codes.filter((name) => !MEANINGS[name]) };
}

function rowOf(name) {
  const error = new SkillError(name, '').toJSON();
  return [linkTo(name), failed({ ok: false, error }).status, EXIT.failed, error.retryable ? 'Yes' : 'No'];
}
