import { DAY_MS } from '../../../core/durations.js';

export interface OAuthProvider {
  authorize_url: string;
  token_url: string;
  /** As registered with the provider: this server's `/v1/oauth/callback`. */
  redirect_url: string;
  client_id: string;
  client_secret?: string;
  client_auth: 'basic' | 'body';
  scopes: string[];
}

/** What the operator says about one name. A source is `env:…`, `vault:…`, `aws:…` or `alibaba:…`. */
export interface SecretRule {
  from?: string;
  from_by_skill?: Record<string, string>;
  pattern?: string;
  uses_per_hour?: number;
  oauth?: OAuthProvider;
}

export interface VaultSettings {
  address: string;
  token?: string;
  token_file?: string;
  namespace?: string;
  mount: string;
}

export interface CloudSettings {
  region: string;
  endpoint?: string;
  access_key_id?: string;
  access_key_secret?: string;
  session_token?: string;
}

export interface SecretSettings {
  secrets: {
    names: Record<string, SecretRule>;
    /** How long a fetched value is used before its source is asked again. */
    cache_ms: number;
    /** How long a value for one session lasts. */
    session_ms: number;
    vault?: VaultSettings;
    aws?: CloudSettings;
    alibaba?: CloudSettings;
  };
}

export const SECRET_DEFAULTS: SecretSettings = { secrets: { names: {}, cache_ms: 60_000, session_ms: DAY_MS } };
