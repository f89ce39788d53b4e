import type { Json, JsonObject } from '../../core/json.js';
import { listOf } from '../../schema/keywords.js';
import { wordsOf } from '../importing/names.js';
import { asText, objectAt, resolve, tryResolve } from './document.js';
import type { Operation } from './operations.js';
import { PLACES } from './parameters.js';
import { literal, type RequestDraft } from './request-draft.js';

/** `secret` is the name of the scheme's secret, or the start of the names where it has two. */
type Sender = (draft: RequestDraft, secret: string, scopes: string[]) => void;

export function sendBearer(draft: RequestDraft, secret: string): void {
  draft.set('headers', 'Authorization', `Bearer ${draft.addSecret(secret)}`);
}

/** Puts the operation's credentials in the draft. */
export function addSecurity(draft: RequestDraft, { spec }: Operation, prefix: string, warnings: Set<string>): void {
  const { document } = draft;
  const { root } = document;
  const schemes = tryResolve(
    document,
    root.securityDefinitions ?? tryResolve(document, root.components).securitySchemes,
  );
  const alternatives = listOf<Json>(spec.security ?? root.security).map((each) => Object.entries(objectAt(each)));
  if (alternatives.length === 0 || alternatives.some((needs) => needs.length === 0)) return;
  const senderFor = (name: string): Sender | undefined => senderOf(resolve(document, schemes[name]));
  const chosen = alternatives.find((needs) => needs.every(([name]) => senderFor(name)));
  if (!chosen) warnings.add('None of the security schemes can be sent, so no credential is. Use --bearer, or add one.');
  for (const [name, scopes] of chosen ?? []) {
    const words = wordsOf(name).join('_') || `key_${Object.keys(schemes).indexOf(name)}`;
    senderFor(name)?.(draft, secretName(prefix, words), listOf<Json>(scopes).map(asText));
  }
}

/** Some documents ask for the credential as a parameter. It is never a model's to give, so it becomes a secret. */
export function addAuthorization(
  draft: RequestDraft,
  parameters: JsonObject[],
  prefix: string,
  warnings: Set<string>,
): void {
  const parameter = parameters.find((each) => each.in === 'header' && /^authorization$/i.test(asText(each.name)));
  if (!parameter || draft.has('headers', 'Authorization') || draft.http.basic_auth || draft.http.oauth) return;
  if (parameter.required !== true) {
    return void warnings.add('The optional Authorization parameter is not sent. Use --bearer to send a token.');
  }
  const secret = secretName(prefix, 'authorization');
  draft.set('headers', 'Authorization', draft.addSecret(secret));
  warnings.add(`The secret ${secret} is the whole Authorization header, so include a word such as "Bearer".`);
}

function secretName(prefix: string, words: string): string {
  return `${prefix.replaceAll('-', '_')}_${words}`.toUpperCase();
}

function fetchToken(tokenUrl: string): Sender {
  return (draft, secret, scopes) => {
    draft.tokenUrl = tokenUrl;
    draft.http.oauth = {
      token_url: '${config.token_url}',
      client_id: draft.addSecret(`${secret}_CLIENT_ID`),
      client_secret: draft.addSecret(`${secret}_CLIENT_SECRET`),
      ...(scopes.length > 0 && { scope: literal(scopes.join(' ')) }),
    };
  };
}

function senderOf(scheme: JsonObject): Sender | undefined {
  const kind = asText(scheme.type === 'http' ? scheme.scheme : scheme.type).toLowerCase();
  const { tokenUrl } = scheme.flow === 'application' ? scheme : objectAt(objectAt(scheme.flows).clientCredentials);
  if (kind === 'oauth2' && asText(tokenUrl)) return fetchToken(asText(tokenUrl));
  if (['bearer', 'oauth2', 'openidconnect'].includes(kind)) return sendBearer;
  if (kind === 'basic') return (draft, secret) => void (draft.http.basic_auth = draft.addSecret(secret));
  const [place, name] = [PLACES.get(asText(scheme.in)), asText(scheme.name)];
  if (kind !== 'apikey' || !place || place === 'path' || !name) return undefined;
  return (draft, secret) => {
    const value = draft.addSecret(secret);
    draft.set(place, name, place === 'cookies' ? { value, style: 'cookie' } : value);
  };
}
