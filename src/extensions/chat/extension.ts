import { HOUR_MS } from '../../core/durations.js';
import type { Extension } from '../extension.js';
import { Chat } from './chat.js';
import { Commands } from './commands/config/commands.js';
import type { ChatSettings } from './settings.js';

type Needs = ConstructorParameters<typeof Commands>[0] & ConstructorParameters<typeof Chat>[0];

export const chat = {
  loadSettings: async () => (await import('./settings.js')).section,
  loadEditorSchemas: async () => (await import('./commands/config/editor-schema.js')).commandsEditorSchemas(),
  storedTimes: [{ table: 'chat_outbox', column: 'due_at', aheadMs: HOUR_MS }],
  open(options) {
    const commands = new Commands(options);
    const chat = new Chat(options);
    return {
      api: { commands, chat },
      problems: () => commands.problems(),
      // The replies to calls that end during the drain must still be delivered.
      close: () => chat.close().then(() => commands.close()),
    };
  },
} satisfies Extension<ChatSettings, Needs, { commands: Commands; chat: Chat }>;
