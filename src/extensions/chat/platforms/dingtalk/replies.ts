import type { JsonObject } from '../../../../core/json.js';
import type { Log } from '../../../../core/log.js';
import type { ChatMessage, Delivery } from '../adapter.js';
import type { DingtalkApi } from './api.js';

export type Address = {
  robot: string;
  /** Null for someone from outside the organisation, to whom the API cannot write. */
  staff: string | null;
  group: string | null;
  session: string;
  sessionEnds: number;
};

/** The API's limit, which is below that of a session's webhook. */
const MAX_BYTES = 15_000;
const NOT_PRIVATE = 'The answer is private, and could not be sent to you alone. Use a direct chat with this robot.';

export function fits({ text }: ChatMessage): boolean {
  return Buffer.byteLength(JSON.stringify({ content: text })) <= MAX_BYTES;
}

/** All goes out as plain text. Only a list beside the text can mention people, and none is ever sent. */
export async function deliver(api: DingtalkApi, log: Log, stored: JsonObject, message: ChatMessage): Promise<Delivery> {
  const address = stored as Address;
  if (address.group === null || !message.private) return sendToConversation(api, address, message.text);
  const sent = await sendByApi(api, { ...address, group: null }, message.text);
  if (sent.outcome !== 'refused') return sent;
  log({ level: 'warn', message: `A private reply on dingtalk was not delivered: ${sent.reason}.` });
  return sendToConversation(api, address, NOT_PRIVATE);
}

/** The session's webhook needs no permission and uses no quota, so the API serves only where that one does not. */
async function sendToConversation(api: DingtalkApi, address: Address, text: string): Promise<Delivery> {
  if (Date.now() >= address.sessionEnds || !api.isSession(address.session)) return sendByApi(api, address, text);
  const { delivery, isDeclined } = await api.postToSession(address.session, text);
  if (!isDeclined) return delivery;
  const second = await sendByApi(api, address, text);
  return second.outcome === 'refused' ? delivery : second;
}

async function sendByApi(api: DingtalkApi, { robot, staff, group }: Address, content: string): Promise<Delivery> {
  const body = { robotCode: robot, msgKey: 'sampleText', msgParam: JSON.stringify({ content }) };
  if (group !== null) return api.post('/v1.0/robot/groupMessages/send', { ...body, openConversationId: group });
  if (staff !== null) return api.post('/v1.0/robot/oToMessages/batchSend', { ...body, userIds: [staff] });
  return { outcome: 'refused', reason: 'DingTalk gave no staff id for this person' };
}
