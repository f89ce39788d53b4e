import type { Call } from './call.js';
import type { Json } from './json.js';
import type { CallResult } from './result.js';

// A nested call is logged as its caller's, who may read it, and must not learn the secrets of the skills above it.

type Secrets = Call['invokerSecrets'];

/** Gives `value` itself when it holds none of them. */
export function maskWith(secrets: Secrets, value: Json): Json {
  return (secrets ?? []).reduce((masked, each) => each.maskJson(masked), value);
}

/** The input as the store may hold it. */
export function storedInput({ invokerSecrets, inputJson }: Pick<Call, 'invokerSecrets' | 'inputJson'>): string {
  if (!invokerSecrets || !inputJson) return inputJson;
  return JSON.stringify(maskWith(invokerSecrets, JSON.parse(inputJson) as Json));
}

/** The result as the store may hold it. A failure is masked already, and a masked output says that it is. */
export function storedResult(secrets: Secrets, result: CallResult): CallResult {
  if (!secrets || !result.ok) return result;
  const { output, degraded, fallback_cause } = result;
  const notes = maskWith(secrets, { ...(degraded && { degraded }), ...(fallback_cause && { fallback_cause }) } as Json);
  const stored = { ...result, ...(notes as object), output: maskWith(secrets, output) };
  if (stored.output === output) return stored;
  return { ...stored, degraded: { reason: 'secret_masked', ...(stored.degraded && { also: stored.degraded }) } };
}
