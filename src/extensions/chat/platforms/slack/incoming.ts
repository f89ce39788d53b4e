import * as z from 'zod';
import type { ButtonClick, TypedCommand } from '../adapter.js';
import { replyRoute } from './deliver.js';
import type { SlackSettings } from './settings.js';
import { typedText } from './typed-text.js';

const id = z.string().min(1);
const common = { api_app_id: z.string().default(''), trigger_id: id, response_url: z.string().default('') };

const slashCommand = z.object({ ...common, command: id, text: z.string().default(''), user_id: id, channel_id: id });

const buttonClick = z.object({
  ...common,
  type: z.literal('block_actions'),
  user: z.object({ id }),
  channel: z.object({ id }),
  actions: z.tuple([z.object({ action_id: z.enum(['approve', 'reject']), value: id })]),
});

/** The payload is the same from the webhook and from a socket. */
export function readCommand(settings: SlackSettings, payload: unknown): TypedCommand | undefined {
  const { data } = slashCommand.safeParse(payload);
  if (!data) return undefined;
  const text = typedText(data.text);
  return {
    kind: 'command',
    bot: data.api_app_id,
    id: data.trigger_id,
    user: data.user_id,
    channel: data.channel_id,
    text: data.command.toLowerCase() === settings.command ? text : `${data.command} ${text}`,
    // Even after `/rate`: Slack keeps `/status` for itself, and not every command has a slash command of its own.
    prefix: `${settings.command} `,
    answersInAck: true,
    replyTo: replyRoute(settings, data.user_id, data.response_url),
  };
}

/** Undefined for any interaction but a click on one of the approval buttons. */
export function readClick(settings: SlackSettings, payload: unknown): ButtonClick | undefined {
  const { data } = buttonClick.safeParse(payload);
  if (!data) return undefined;
  const [{ action_id: decision, value: callId }] = data.actions;
  return {
    kind: 'click',
    bot: data.api_app_id,
    id: data.trigger_id,
    user: data.user.id,
    channel: data.channel.id,
    callId,
    decision,
    answersInAck: false,
    replyTo: replyRoute(settings, data.user.id, data.response_url),
  };
}
