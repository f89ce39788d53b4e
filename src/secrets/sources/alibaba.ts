import type { CloudSettings } from '../../config/settings/sections/secrets.js';
import { requireOptional } from '../../core/optional-package.js';
import { TIMEOUT_MS } from '../request.js';

/** Version 1 of the package. It is CommonJS, so the client is the `default` of its exports. */
interface Sdk {
  default: new (options: object) => { getSecretValue(request: object): Promise<{ secretData?: string }> };
  GetSecretValueRequest: new (fields: object) => object;
}

export async function readAlibaba(name: string, settings: CloudSettings, dir: string): Promise<string> {
  const sdk = requireOptional<Sdk>('@alicloud/kms20160120', { dir, purpose: 'Alibaba Cloud KMS' });
  const endpoint = settings.endpoint === undefined ? undefined : new URL(settings.endpoint);
  const client = new sdk.default({
    regionId: settings.region,
    accessKeyId: settings.access_key_id,
    accessKeySecret: settings.access_key_secret,
    securityToken: settings.session_token,
    endpoint: endpoint?.host,
    protocol: endpoint?.protocol.slice(0, -1),
    connectTimeout: TIMEOUT_MS,
    readTimeout: TIMEOUT_MS,
  });
  const { secretData } = await client
    .getSecretValue(new sdk.GetSecretValueRequest({ secretName: name }))
    .catch((error: Error & { code?: string }) => {
      // The SDK's messages can quote the signed URL, with the session token in it.
      throw new Error(`The request failed with ${error.code ?? error.name}.`);
    });
  if (secretData === undefined) throw new Error('The answer has no value. Use version 1 of @alicloud/kms20160120.');
  return secretData;
}
