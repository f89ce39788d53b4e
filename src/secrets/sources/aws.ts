import type { CloudSettings } from '../../config/settings/sections/secrets.js';
import { requireOptional } from '../../core/optional-package.js';
import { TIMEOUT_MS } from '../request.js';

interface Sdk {
  SecretsManager: new (
    options: object,
  ) => {
    getSecretValue(input: object, options: object): Promise<{ SecretString?: string; SecretBinary?: Uint8Array }>;
    destroy(): void;
  };
}

/** Without a key in the settings, the SDK finds credentials in its usual places, such as the machine's role. */
export async function readAws(id: string, settings: CloudSettings, dir: string): Promise<string> {
  const { region, endpoint, access_key_id: accessKeyId, access_key_secret: secretAccessKey, session_token } = settings;
  const sdk = requireOptional<Sdk>('@aws-sdk/client-secrets-manager', { dir, purpose: 'AWS Secrets Manager' });
  const { OutboundAgent } = await import('../../egress/connect.js');
  const client = new sdk.SecretsManager({
    region,
    endpoint,
    requestHandler: { httpAgent: new OutboundAgent().forScheme('http:'), httpsAgent: new OutboundAgent() },
    // The mode "auto", which a profile can choose, asks the instance metadata service.
    defaultsMode: 'standard',
    ...(accessKeyId && { credentials: { accessKeyId, secretAccessKey, sessionToken: session_token } }),
  });
  try {
    const found = await client.getSecretValue({ SecretId: id }, { abortSignal: AbortSignal.timeout(TIMEOUT_MS) });
    return found.SecretString ?? Buffer.from(found.SecretBinary ?? []).toString('base64');
  } catch (error) {
    // A parser's message quotes the answer, which holds the value.
    throw error instanceof SyntaxError ? new Error('The answer is not JSON.') : error;
  } finally {
    client.destroy();
  }
}
