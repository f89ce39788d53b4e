/** Each list holds id patterns, `group:NAME` and `tag:NAME`, in lower case. */
export interface Role {
  allow: string[];
  deny: string[];
  approve: string[];
}

export interface OidcSettings {
  issuer: string;
  audience: string[];
  /** In place of discovery. */
  jwks_url?: string;
  algorithms: string[];
  user_claim: string;
  roles_claim: string;
  tenant_claim?: string;
  /** From a value of the roles claim to roles of this project. */
  role_map: Record<string, string[]>;
  default_role?: string;
  /** What MCP clients are told to ask the provider for. */
  scopes: string[];
}

export interface AccessSettings {
  roles: Record<string, Role>;
  access: {
    anonymous_role?: string;
    /** The origin at which clients reach the server. */
    public_url?: string;
    oidc?: OidcSettings;
  };
  audit: { retention_days: number; max_refusals: number };
}

export const ACCESS_DEFAULTS: AccessSettings = {
  roles: {},
  access: {},
  audit: { retention_days: 365, max_refusals: 100_000 },
};
