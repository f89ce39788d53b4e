import type { Json, JsonObject } from '../../core/json.js';
import { listOf } from '../../schema/keywords.js';
import { wordsOf } from '../importing/names.js';
import { asText, objectAt, resolve } from './document.js';
import type { Operation } from './operations.js';
import { PLACES } from './parameters.js';
import type { RequestDraft } from './request-draft.js';

type Sender = (draft: RequestDraft, secret: string) => void;

export const sendBearer: Sender = (draft, secret) =>
  draft.set('headers', 'Authorization', `Bearer \${secrets.${secret}}`);

/** Puts the operation's credentials in the draft, and gives the names of their secrets. */
export function addSecurity(draft: RequestDraft, { spec }: Operation, prefix: string, warnings: Set<string>): string[] {
  const { root } = draft.document;
  const schemes = objectAt(root.securityDefinitions ?? objectAt(root.components).securitySchemes);
  const alternatives = listOf<Json>(spec.security ?? root.security).map((each) => Object.keys(objectAt(each)));
  if (alternatives.length === 0 || alternatives.some((names) => names.length === 0)) return [];
  const senderFor = (name: string): Sender | undefined => senderOf(resolve(draft.document, schemes[name]));
  const chosen = alternatives.find((names) => names.every(senderFor));
  if (!chosen) warnings.add('None of the security schemes can be sent, so no credential is. Use --bearer, or add one.');
  return (chosen ?? []).map((name) => {
    const words = wordsOf(name).join('_') || `key_${Object.keys(schemes).indexOf(name)}`;
    const secret = `${prefix.replaceAll('-', '_')}_${words}`.toUpperCase();
    senderFor(name)?.(draft, secret);
    return secret;
  });
}

function senderOf(scheme: JsonObject): Sender | undefined {
  const kind = asText(scheme.type === 'http' ? scheme.scheme : scheme.type).toLowerCase();
  if (['bearer', 'oauth2', 'openidconnect'].includes(kind)) return sendBearer;
  if (kind === 'basic') return (draft, secret) => void (draft.http.basic_auth = `\${secrets.${secret}}`);
  const [place, name] = [PLACES.get(asText(scheme.in)), asText(scheme.name)];
  if (kind !== 'apikey' || !place || place === 'path' || !name) return undefined;
  return (draft, secret) => draft.set(place, name, `\${secrets.${secret}}`);
}
