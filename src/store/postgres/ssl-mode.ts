export interface Addresses {
  connectionString: string;
  /** Set where the mode lets us go on with a server that has no TLS. */
  withoutTls?: string;
}

/** Makes the driver read `sslmode` as psql does. Left alone, it takes every mode but `disable` for `verify-full`. */
export function withSslMode(url: string): Addresses {
  const [base, ...rest] = url.split('?');
  const query = new URLSearchParams(rest.join('?'));
  const written = (): string => `${base}?${query.toString()}`;
  const rootCertificate = query.get('sslrootcert') ?? process.env.PGSSLROOTCERT;
  const usual = rootCertificate === 'system' ? 'verify-full' : undefined;
  const mode = query.get('sslmode') ?? (query.has('ssl') ? undefined : process.env.PGSSLMODE) ?? usual;
  if (!mode || mode === 'disable') return { connectionString: url };

  const ownAuthority = rootCertificate && rootCertificate !== 'system';
  if (ownAuthority) query.set('sslrootcert', rootCertificate);
  else query.delete('sslrootcert');
  // Anyone can get a certificate from a public authority, so with those the host's name must be checked too.
  const isPublic = rootCertificate === 'system' || (mode === 'verify-ca' && !ownAuthority);
  const isOptional = !isPublic && (mode === 'prefer' || mode === 'allow');
  query.set('sslmode', isPublic ? 'verify-full' : isOptional ? 'prefer' : mode);
  // The driver knows its own `no-verify` only without this switch.
  if (mode !== 'no-verify') query.set('uselibpqcompat', 'true');
  const connectionString = written();
  if (!isOptional) return { connectionString };
  query.set('sslmode', 'disable');
  return { connectionString, withoutTls: written() };
}
