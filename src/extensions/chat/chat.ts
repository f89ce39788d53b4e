import type { ChatOptions, ChatServices } from './options.js';
import type { ChatProcessor } from './processor.js';

/** Commands from chat platforms. Nothing of it is loaded until a server has a platform set up. */
export class Chat {
  readonly #options: ChatOptions;
  #processor: Promise<ChatProcessor> | undefined;

  constructor(options: ChatOptions) {
    this.#options = options;
  }

  open(services: ChatServices): Promise<ChatProcessor> {
    return (this.#processor ??= import('./processor.js').then(
      ({ ChatProcessor }) => new ChatProcessor({ ...this.#options, services }),
    ));
  }

  async close(): Promise<void> {
    await (await this.#processor)?.close();
  }
}
