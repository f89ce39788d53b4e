import type { Duplex } from 'node:stream';

/** Stands in for the network while a skill is tested. The allowlist still applies first; no name is looked up. */
export interface MockNetwork {
  connect(host: string, port: number): Promise<Duplex>;
  /** The one certificate authority to trust, as a PEM file. */
  caFile: string;
}
