import { isPlainName } from '../../auth/identity.js';
import { type Caller, chatUserId } from '../../core/caller.js';
import type { ChatJob, Inbox, Task } from './inbox.js';
import type { Incoming, TypedCommand } from './message.js';
import type { ChatContext } from './options.js';
import type { ChatPlatform } from './platforms/names.js';
import type { SharedChatSettings } from './platforms/shared-settings.js';
import { describeStatus } from './status.js';

export interface Reading {
  options: ChatContext;
  inbox: Inbox;
  platform: ChatPlatform;
  settings: SharedChatSettings;
}

/** Decides who a message is from and what it asks for. Nothing runs yet. */
export async function readJob(incoming: Incoming, reading: Reading): Promise<ChatJob> {
  const { options, platform, settings } = reading;
  const { user, channel } = incoming;
  const listed = Object.hasOwn(settings.users, user) ? settings.users[user] : undefined;
  const roles = listed?.roles ?? (settings.default_role === undefined ? undefined : [settings.default_role]);
  const id = listed?.user ?? chatUserId(platform, user);
  const admitted = roles !== undefined && isPlainName(user);
  const caller: Caller = {
    id,
    roles: admitted ? roles : [],
    door: 'chat',
    ...(listed?.tenant && { tenant: listed.tenant }),
    chat: { platform, user, channel },
  };
  const job = {
    caller,
    route: incoming.replyTo,
    private: incoming.kind === 'click' || settings.replies === 'private',
    prefix: incoming.kind === 'command' ? incoming.prefix : '',
  };
  if (!admitted) {
    options.audit.note({ actor: caller, action: 'chat.refused', subject: platform });
    const text = `Nothing ran, since you have no role here. Ask the operator to add ${user} to chat.${platform}.users.`;
    return { ...job, task: { kind: 'say', text } };
  }
  if (incoming.kind === 'command') return { ...job, task: await readCommand(incoming, job, reading) };
  return { ...job, task: { kind: 'click', callId: incoming.callId, decision: incoming.decision } };
}

async function readCommand(
  { text, prefix }: TypedCommand,
  asking: Omit<ChatJob, 'task'>,
  reading: Reading,
): Promise<Task> {
  const { options, inbox, settings } = reading;
  const meaning = await options.services.commands.interpret(asking.caller, text, { prefix });
  if (meaning.kind === 'call') return meaning;
  if (meaning.kind === 'status')
    return { kind: 'say', text: await describeStatus(asking, meaning.callId, { options, inbox }) };
  const line = text.trim();
  const words = prefix.length > 1 && line.startsWith(prefix) ? line.slice(prefix.length) : line;
  // Whoever types a slash meant a command, and is better served by its near matches.
  if (meaning.kind === 'unknown' && settings.ask && !/^[/／]/.test(words)) return { kind: 'ask', text: words };
  return { kind: 'say', text: meaning.text };
}
