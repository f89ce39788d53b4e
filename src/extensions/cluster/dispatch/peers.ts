import { decrypt, encrypt } from '../../../auth/cipher.js';
import type { ProjectKey } from '../../../auth/project-key.js';
import type { Peers } from '../../../pipeline/dispatcher.js';
import type { MessageBus, PeerMessage } from './message-bus.js';

const PURPOSE = 'messages between nodes';

/** The messages are encrypted, since an input or a result may hold a secret. */
export class BusPeers implements Peers {
  readonly node: string;
  readonly #bus: MessageBus;
  readonly #key: ProjectKey;
  readonly #listeners = new Map<string, (message: unknown, from: string) => void>();

  constructor(bus: MessageBus, node: string, key: ProjectKey) {
    this.#bus = bus;
    this.node = node;
    this.#key = key;
  }

  send(node: string, topic: string, message: unknown): Promise<boolean | undefined> {
    const sealed = encrypt(this.#key.derive(PURPOSE), JSON.stringify(message), topic).toString('base64');
    return this.#bus.report(node, { type: 'peer', from: this.node, topic, sealed });
  }

  listen(topic: string, listener: (message: unknown, from: string) => void): void {
    this.#listeners.set(topic, listener);
  }

  receive({ from, topic, sealed }: PeerMessage): void {
    const text = decrypt(this.#key.derive(PURPOSE), Buffer.from(sealed, 'base64'), topic);
    this.#listeners.get(topic)?.(JSON.parse(text), from);
  }
}
