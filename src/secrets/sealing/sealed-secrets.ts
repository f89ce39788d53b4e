import type { Duplex } from 'node:stream';
import { canonicalHost } from '../../config/host-pattern.js';
import { SkillError } from '../../core/errors.js';
import type { Seal, SealTarget, SealTrust } from '../../core/seal.js';
import { Authority } from '../../egress/authority.js';
import { Relay } from './relay.js';
import { Scrubber } from './scrubber.js';
import { SealedSecret } from './sealed-secret.js';
import { WHY } from './why.js';

/** How a failure reads when a placeholder was taken for the value. */
const ABOUT_CREDENTIALS = /auth(?!or\b|ors\b)|password|signature|credential|\b40[13]\b|invalid.{0,12}(?:key|token)/i;

/** Seals the secrets of one runtime. Its authority is made when a sandbox first needs it. */
export class Sealer {
  readonly #key: Buffer;
  #creating: Promise<Authority> | undefined;
  #authority: Authority | undefined;

  constructor(key: Buffer) {
    this.#key = key;
  }

  async prepareForSandboxes(): Promise<void> {
    this.#authority ??= await (this.#creating ??= Authority.create('Skillyard sealed secrets'));
  }

  seal(found: readonly { name: string; value: string; sealed?: readonly string[] }[]): SealedSecrets {
    const secrets = found.flatMap(({ name, value, sealed }) =>
      sealed ? new SealedSecret(this.#key, name, value, sealed) : [],
    );
    return new SealedSecrets(secrets, () => this.#authority as Authority);
  }
}

export class SealedSecrets implements Seal {
  readonly placeholders: Record<string, string>;
  readonly scrubber: Scrubber;
  readonly #secrets: readonly SealedSecret[];
  readonly #authority: () => Authority;
  #fault: { message: string; at: number } | undefined;

  constructor(secrets: readonly SealedSecret[], authority: () => Authority) {
    this.#secrets = secrets;
    this.#authority = authority;
    this.scrubber = new Scrubber(secrets);
    this.placeholders = Object.fromEntries(secrets.map(({ name, placeholder }) => [name, placeholder]));
  }

  get trust(): SealTrust {
    return { authority: this.#authority().pem, hosts: this.#secrets.flatMap(({ patterns }) => patterns) };
  }

  claims(host: string, port?: number): boolean {
    return this.#secrets.some((secret) => secret.isFor(host, port));
  }

  relay(near: Duplex, far: Duplex, target: SealTarget): void {
    new Relay(near, far, {
      target,
      secrets: this.#secrets.filter((secret) => secret.isFor(target.host, target.port)),
      scrubber: this.scrubber,
      authority: this.#authority(),
      onFault: (message) => (this.#fault = { message, at: performance.now() }),
    }).start();
  }

  valuesFor(url: URL): Record<string, string> {
    const secure = url.protocol === 'https:';
    const [host, port] = [canonicalHost(url.hostname) ?? '', Number(url.port) || (secure ? 443 : 80)];
    const secrets = this.#secrets.filter((secret) => secret.isFor(host, port));
    for (const secret of secrets) {
      if (!secure && !secret.allowsPlain(host, port))
        throw new SkillError('NETWORK_DENIED', `${secret.summary}. ${WHY.plain(`port ${port}`)}`, { noEffect: true });
      // A remote server's session goes on sending it, in calls that do not come here.
      secret.sentAt = Number.POSITIVE_INFINITY;
    }
    return Object.fromEntries(secrets.map(({ name, value }) => [name, value]));
  }

  explain(message: string, since: number): string | undefined {
    if (this.#fault && this.#fault.at >= since) return this.#fault.message;
    const unused = this.#secrets.filter(
      ({ sentAt, missedAt }) => sentAt < since && (missedAt >= since || ABOUT_CREDENTIALS.test(message)),
    );
    return unused.length > 0 ? `${unused.map(({ summary }) => summary).join(', and ')}. ${WHY.unused()}` : undefined;
  }
}
