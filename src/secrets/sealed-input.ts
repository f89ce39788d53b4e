import { decrypt, encrypt } from '../auth/cipher.js';
import type { ProjectKey } from '../auth/project-key.js';
import type { Call, CallRequest, GrantedSecrets } from '../core/call.js';
import { SkillError } from '../core/errors.js';
import { maskWith } from '../core/invoker-secrets.js';
import type { Json } from '../core/json.js';
import { Mask } from './mask/mask.js';

const PURPOSE = 'nested inputs';

type Contents = [input: Json, secrets: GrantedSecrets['values'][]];

export interface Unsealed {
  request?: Pick<CallRequest, 'input' | 'invokerSecrets'>;
  refusal?: SkillError;
}

/**
 * For an input that leaves this process and holds an invoker's secret: encrypts it together with the values to mask,
 * so that whichever process runs the call hides them too. Undefined for any other input.
 */
export function sealInput(key: ProjectKey, { id, invokerSecrets }: Call, input: Json): string | undefined {
  if (!invokerSecrets || maskWith(invokerSecrets, input) === input) return undefined;
  const contents: Contents = [input, invokerSecrets.map(({ values }) => values)];
  return encrypt(key.derive(PURPOSE), JSON.stringify(contents), id).toString('base64');
}

/** Never throws. Without the real input the call must not run, so it gives a refusal. */
export function unsealInput(key: ProjectKey, callId: string, sealed: string | undefined): Unsealed {
  if (sealed === undefined) return {};
  try {
    const [input, secrets] = JSON.parse(
      decrypt(key.derive(PURPOSE), Buffer.from(sealed, 'base64'), callId),
    ) as Contents;
    return { request: { input, invokerSecrets: secrets.map(toMask) } };
  } catch {
    const message = "This call's input holds a secret, and the project's key no longer opens it. Make a new call.";
    return { refusal: new SkillError('SECRET_MISSING', message) };
  }
}

function toMask(values: GrantedSecrets['values']): GrantedSecrets {
  const mask = new Mask(Object.values(values));
  return {
    identity: '',
    values,
    shared: {},
    mask: (text) => mask.text(text),
    maskJson: (value) => mask.json(value),
    maskError: (error) => mask.error(error),
  };
}
