import type { ProjectParts } from '../../catalog/parts.js';
import type { ChatDesk } from './desk.js';
import type { ChatServices } from './parts.js';

/** Commands from chat platforms. Nothing of it is loaded until a server has a platform set up. */
export class Chat {
  readonly #parts: ProjectParts;
  #desk: Promise<ChatDesk> | undefined;

  constructor(parts: ProjectParts) {
    this.#parts = parts;
  }

  open(services: ChatServices): Promise<ChatDesk> {
    return (this.#desk ??= import('./desk.js').then(({ ChatDesk }) => new ChatDesk({ ...this.#parts, services })));
  }

  async close(): Promise<void> {
    await (await this.#desk)?.close();
  }
}
