import * as z from 'zod';
import type { JsonObject } from '../../../../core/json.js';
import type { TypedCommand } from '../adapter.js';
import type { Address } from './replies.js';

const word = z.string().nullish();

const messageSchema = z.object({
  msgId: z.string().min(1),
  text: z.object({ content: z.string() }).nullish(),
  // Rich text, which is what a pasted command may become.
  content: z.object({ richText: z.array(z.object({ text: word })) }).nullish(),
  conversationId: z.string(),
  conversationType: z.coerce.string(),
  senderId: z.string().min(1),
  senderStaffId: word,
  senderCorpId: word,
  chatbotCorpId: word,
  robotCode: word,
  createAt: z.coerce.number().optional(),
  sessionWebhook: word,
  sessionWebhookExpiredTime: z.coerce.number().optional(),
});

/** A robot gets only what is meant for it, with its own mention taken out. Undefined for what holds no text. */
export function commandIn(payload: JsonObject, clientId: string): TypedCommand | undefined {
  const message = messageSchema.safeParse(payload).data;
  const text = message?.text?.content ?? message?.content?.richText.map((piece) => piece.text ?? '').join('');
  if (!message || text === undefined) return undefined;
  // A staff id is unique only within its organisation.
  const isOutsider = message.senderCorpId && message.chatbotCorpId && message.senderCorpId !== message.chatbotCorpId;
  const staff = (!isOutsider && message.senderStaffId) || null;
  const address: Address = {
    robot: message.robotCode ?? clientId,
    staff,
    group: message.conversationType === '1' ? null : message.conversationId,
    session: message.sessionWebhook ?? '',
    sessionEnds: message.sessionWebhookExpiredTime ?? Number.MAX_SAFE_INTEGER,
  };
  return {
    kind: 'command',
    bot: clientId,
    id: message.msgId,
    user: staff ?? message.senderId,
    channel: message.conversationId,
    sentAt: message.createAt,
    text: text.trim(),
    prefix: '/',
    answersInAck: false,
    replyTo: { address },
  };
}
