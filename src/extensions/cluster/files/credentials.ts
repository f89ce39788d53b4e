import { requireOptional } from '../../../core/optional-package.js';
import type { ObjectStore } from './settings.js';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

interface Sdk {
  defaultProvider(options: object): () => Promise<Credentials>;
}

const REQUEST_MS = 10_000;

/** The keys in the settings. Without them, AWS's own package finds the machine's role, and renews its credentials. */
export function credentialsFor(config: ObjectStore, dir: string): () => Promise<Credentials> {
  const { region, access_key_id: accessKeyId, secret_access_key: secretAccessKey, session_token } = config;
  if (accessKeyId && secretAccessKey)
    return () => Promise.resolve({ accessKeyId, secretAccessKey, sessionToken: session_token });

  const purpose = 'A file store without access_key_id and secret_access_key uses an IAM role, which';
  const sdk = requireOptional<Sdk>('@aws-sdk/credential-provider-node', { dir, purpose });
  let find: (() => Promise<Credentials>) | undefined;
  return async () => {
    const { OutboundAgent } = await import('../../../egress/connect.js');
    // These are for STS, which a role in Kubernetes needs, and which may lie behind a proxy.
    find ??= sdk.defaultProvider({
      clientConfig: {
        region,
        defaultsMode: 'standard',
        requestHandler: {
          httpAgent: new OutboundAgent().forScheme('http:'),
          httpsAgent: new OutboundAgent(),
          socketTimeout: REQUEST_MS,
        },
      },
    });
    return find();
  };
}
