import type { ProjectParts } from '../../catalog/parts.js';
import type { ChatProcessor } from './processor.js';
import type { ChatServices } from './parts.js';

/** Commands from chat platforms. Nothing of it is loaded until a server has a platform set up. */
export class Chat {
  readonly #parts: ProjectParts;
  #processor: Promise<ChatProcessor> | undefined;

  constructor(parts: ProjectParts) {
    this.#parts = parts;
  }

  open(services: ChatServices): Promise<ChatProcessor> {
    return (this.#processor ??= import('./processor.js').then(
      ({ ChatProcessor }) => new ChatProcessor({ ...this.#parts, services }),
    ));
  }

  async close(): Promise<void> {
    await (await this.#processor)?.close();
  }
}
