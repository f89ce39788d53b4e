import * as z from 'zod';
import type { JsonObject } from '../../../../core/json.js';
import type { AdapterHost } from '../adapter.js';
import type { FeishuApi } from './api.js';
import { commandIn, messageSchema } from './message-text.js';

export const CLICK = 'card.action.trigger';

/** Resolves once the event is stored, with the body of its acknowledgement. */
export type EventHandler = (payload: JsonObject) => Promise<object>;

/** Events give milliseconds, and clicks microseconds. */
const time = z
  .string()
  .regex(/^\d{13,}$/)
  .transform((digits) => Number(digits.slice(0, 13)));

const headerSchema = z.object({ event_id: z.string(), event_type: z.string(), app_id: z.string(), create_time: time });
const person = z.object({ open_id: z.string().min(1) });

const writtenSchema = z.object({
  sender: z.object({ sender_type: z.literal('user'), sender_id: person }),
  message: messageSchema.extend({ message_id: z.string().min(1), chat_id: z.string(), create_time: time }),
});

const clickSchema = z.object({
  operator: person,
  action: z.object({ value: z.object({ call_id: z.string(), decision: z.enum(['approve', 'reject']) }) }),
  context: z.object({ open_chat_id: z.string(), open_message_id: z.string() }),
});

export function readHeader(payload: JsonObject): z.output<typeof headerSchema> | undefined {
  return headerSchema.safeParse(payload.header).data;
}

/** Whatever is neither a person's command to this bot nor a click on one of its buttons is acknowledged and dropped. */
export async function handleEvent(payload: JsonObject, api: FeishuApi, host: AdapterHost): Promise<object> {
  const header = readHeader(payload);
  const written = header?.event_type === 'im.message.receive_v1' && writtenSchema.safeParse(payload.event).data;
  if (written) {
    const { message } = written;
    const user = written.sender.sender_id.open_id;
    const text = await commandIn(message, () => api.botId());
    if (text === undefined) return {};
    await host.receive({
      kind: 'command',
      bot: header.app_id,
      // A repeat may come under a new event id.
      id: message.message_id,
      user,
      channel: message.chat_id,
      sentAt: message.create_time,
      text,
      prefix: '/',
      answersInAck: false,
      replyTo: { address: { user, message: message.message_id, inGroup: message.chat_type !== 'p2p' } },
    });
    return {};
  }

  const click = header?.event_type === CLICK && clickSchema.safeParse(payload.event).data;
  if (!click) return {};
  const user = click.operator.open_id;
  await host.receive({
    kind: 'click',
    bot: header.app_id,
    id: header.event_id,
    user,
    channel: click.context.open_chat_id,
    sentAt: header.create_time,
    callId: click.action.value.call_id,
    decision: click.action.value.decision,
    // The acknowledgement can carry only a toast, which is gone in a moment.
    answersInAck: false,
    replyTo: { address: { user, message: click.context.open_message_id, inGroup: true } },
  });
  return {};
}
