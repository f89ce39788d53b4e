import type { JsonObject } from '../../../../core/json.js';
import type { ChatMessage, Delivery } from '../adapter.js';
import type { FeishuApi } from './api.js';

/** A card's request may have 30 KB, ids included. Text may be longer, but nobody reads that much in a chat. */
const MAX_BYTES = 29_500;
const NOT_PRIVATE =
  'The answer is private, and Feishu refused to send it to you. Ask an admin whether this app is available to you.';

type Address = { chat: string } | { user: string; message: string; inGroup: boolean };

export function fits(message: ChatMessage): boolean {
  return Buffer.byteLength(JSON.stringify(bodyOf(message))) <= MAX_BYTES;
}

/** Feishu sends one message for each `uuid` in an hour, so a try whose answer was lost does not show twice. */
export async function deliver(
  api: FeishuApi,
  stored: JsonObject,
  message: ChatMessage,
  uuid: string,
): Promise<Delivery> {
  const address = stored as Address;
  const body = { ...bodyOf(message), uuid };
  const send = (type: string, receive_id: string): Promise<Delivery> =>
    api.post(`/im/v1/messages?receive_id_type=${type}`, { ...body, receive_id });
  if ('chat' in address) return send('chat_id', address.chat);

  const replyPath = `/im/v1/messages/${encodeURIComponent(address.message)}/reply`;
  if (!(address.inGroup && message.private)) {
    const replied = await api.post(replyPath, body);
    // The message may have been recalled, or the bot taken out of the group.
    return replied.outcome === 'refused' ? send('open_id', address.user) : replied;
  }
  // A card that only one member sees would not do: it reaches only those who are online, and takes no uuid.
  const sent = await send('open_id', address.user);
  if (sent.outcome === 'refused') await api.post(replyPath, { ...bodyOf({ text: NOT_PRIVATE, private: false }), uuid });
  return sent;
}

function bodyOf({ text, approval }: ChatMessage): { msg_type: string; content: string } {
  // Feishu has no escapes. A zero-width space keeps a tag such as <at>, or a link with a false label, from being one.
  const inert = text.replace(/<(?=\s*[a-z/])|\](?=\()/gi, '$&\u200b');
  if (!approval) return { msg_type: 'text', content: JSON.stringify({ text: inert }) };
  const button = (content: string, type: string, decision: string): object => ({
    tag: 'button',
    type,
    text: { tag: 'plain_text', content },
    value: { call_id: approval.callId, decision },
  });
  const card = {
    config: { enable_forward: false },
    elements: [
      { tag: 'div', text: { tag: 'plain_text', content: inert } },
      { tag: 'action', actions: [button('Approve', 'primary', 'approve'), button('Reject', 'danger', 'reject')] },
    ],
  };
  return { msg_type: 'interactive', content: JSON.stringify(card) };
}
