import type { Duplex } from 'node:stream';

/** What a guest needs in order to trust the host in place of the sealed hosts. */
export interface SealTrust {
  /** In PEM. */
  authority: string;
  hosts: { host: string; wildcard: boolean; port: number | undefined }[];
}

/** Where an allowed connection leads. `caFile` is a mock network's authority. */
export interface SealTarget {
  host: string;
  port: number;
  caFile?: string | undefined;
}

/** Keeps the values of an attempt's sealed secrets, and puts each only into requests to its own hosts. */
export interface Seal {
  /** For skills that run in a sandbox. */
  readonly trust: SealTrust;
  /** Whether connections to this canonical host must go through `relay`. No port means any. */
  claims(host: string, port?: number): boolean;
  /** Takes over both ends of a connection: the sandbox's, and the one that was dialled to the target. */
  relay(near: Duplex, far: Duplex, target: SealTarget): void;
  /** The values that a request of the host's own to this URL may carry. */
  valuesFor(url: URL): Record<string, string>;
  /** Why sealing may have caused a failure with this message, in work that began at `since` by `performance.now()`. */
  explain(message: string, since: number): string | undefined;
}
