import { createHmac, randomUUID } from 'node:crypto';
import type { CloudSettings } from '../../config/settings/sections/secrets.js';
import { requestJson } from '../request.js';

/** Calls KMS itself, because Alibaba's SDK cannot be made to use a proxy. */
export async function readAlibaba(name: string, settings: CloudSettings): Promise<string> {
  const { region, endpoint = `https://kms.${region}.aliyuncs.com`, session_token } = settings;
  const query = signedQuery(settings.access_key_secret ?? '', {
    Action: 'GetSecretValue',
    SecretName: name,
    Version: '2016-01-20',
    Format: 'json',
    AccessKeyId: settings.access_key_id ?? '',
    ...(session_token && { SecurityToken: session_token }),
    Timestamp: new Date().toISOString().replace(/\.\d+/, ''),
    SignatureMethod: 'HMAC-SHA1',
    SignatureVersion: '1.0',
    SignatureNonce: randomUUID(),
  });
  const { status, body } = await requestJson(`${new URL(endpoint).origin}/?${query}`, { method: 'POST' });
  if (status === 200 && typeof body.SecretData === 'string') return body.SecretData;
  // The answer's message can quote the signed query, with the session token in it.
  throw new Error(`The request failed with ${typeof body.Code === 'string' ? body.Code : `status ${status}`}.`);
}

/** Version 1.0 of the signature for Alibaba Cloud's RPC APIs, for a POST. */
function signedQuery(key: string, parameters: Record<string, string>): string {
  const query = Object.entries(parameters)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) => `${name}=${encode(value)}`)
    .join('&');
  const signature = createHmac('sha1', `${key}&`)
    .update(`POST&%2F&${encode(query)}`)
    .digest('base64');
  return `${query}&Signature=${encode(signature)}`;
}

/** RFC 3986 escapes five characters more than JavaScript does. */
function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}
