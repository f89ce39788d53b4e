import { SkillError } from '../../../core/errors.js';
import type { Log } from '../../../core/log.js';
import { type Repeating, repeat } from '../../../store/repeat.js';
import type { Chat } from '../chat.js';
import type { ChatServices } from '../options.js';
import type { ChatSettings } from '../settings.js';
import type { WebhookAnswer, WebhookRequest } from './adapter.js';
import type { Gateway } from './gateway.js';
import { CHAT_PLATFORMS, type ChatPlatform } from './names.js';

const LOOK_MS = 250;

interface ChatHost extends ChatServices {
  readonly settings: ChatSettings;
  log: Log;
  chat: Chat;
}

/** Keeps a gateway open to each platform that the settings name just now. */
export class ChatDoor {
  readonly #runtime: ChatHost;
  readonly #gateways = new Map<ChatPlatform, Gateway>();
  readonly #looking: Repeating;
  #followed: ChatSettings['chat'];
  #following = Promise.resolve();
  #closed = false;

  constructor(runtime: ChatHost) {
    this.#runtime = runtime;
    this.#looking = repeat({ what: 'open the chat platforms', everyMs: LOOK_MS, log: runtime.log }, () =>
      this.followSettings(),
    );
  }

  followSettings(): Promise<void> {
    const { chat } = this.#runtime.settings;
    if (chat !== this.#followed && !this.#closed) {
      this.#followed = chat;
      const apply = (): Promise<void> => this.#apply(chat);
      this.#following = this.#following.then(apply, apply);
    }
    return this.#following;
  }

  /** Throws `NOT_FOUND` before any body is read. */
  async webhookOf(name: string): Promise<(request: WebhookRequest) => Promise<WebhookAnswer>> {
    await this.followSettings();
    const gateway = this.#gateways.get(name as ChatPlatform);
    if (gateway?.takesWebhooks) return (request) => gateway.answer(request);
    const message = `No webhook is set up at this path. See "chat" in skillyard.yaml: ${CHAT_PLATFORMS.join(', ')}.`;
    throw new SkillError('NOT_FOUND', message);
  }

  /** Ends the connections. Replies go on being delivered until the runtime closes. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#looking.stop();
    await this.#following.catch(() => {});
    await Promise.all([...this.#gateways.values()].map((gateway) => gateway.disconnect()));
  }

  async #apply(chat: ChatSettings['chat']): Promise<void> {
    const [{ Gateway }, processor] = await Promise.all([
      import('./gateway.js'),
      this.#runtime.chat.open(this.#runtime),
    ]);
    for (const platform of CHAT_PLATFORMS) {
      const settings = chat?.[platform];
      const old = this.#gateways.get(platform);
      if (settings && old?.suits(settings)) continue;
      const gateway = settings && (await Gateway.open(platform, settings, processor, this.#runtime.log));
      if (gateway) this.#gateways.set(platform, gateway);
      else this.#gateways.delete(platform);
      processor.setOutlet(platform, gateway?.outlet);
      gateway?.connect();
      void old?.disconnect();
    }
  }
}
