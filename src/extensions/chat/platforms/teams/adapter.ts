import { createHmac } from 'node:crypto';
import * as z from 'zod';
import type { AdapterHost, ChatAdapter, TypedCommand, WebhookAnswer, WebhookRequest } from '../adapter.js';
import { parseObject } from '../platform-request.js';
import { isFresh, isSameSecret } from '../signature.js';
import { fits, toActivity } from './message.js';
import type { TeamsSettings } from './settings.js';
import { typedText } from './typed-text.js';

const FRESH_MS = 5 * 60_000;
const BOT_ID = '28:';

const id = z.string().min(1);
const mention = z.object({ mentioned: z.object({ id, name: z.string() }) });

const messageActivity = z.object({
  type: z.literal('message'),
  id,
  timestamp: z.string(),
  text: z.string().nullish(),
  from: z.object({ id, aadObjectId: z.string().nullish() }),
  conversation: z.object({ id }),
  entities: z.array(z.unknown()).nullish(),
});

/** An outgoing webhook has one way to answer: the response to its request. */
export function createAdapter(settings: TeamsSettings, host: AdapterHost): ChatAdapter {
  const keys = [settings.security_token].flat().map((token) => Buffer.from(token, 'base64'));

  async function webhook({ headers, body }: WebhookRequest): Promise<WebhookAnswer> {
    const signedWith = (key: Buffer): boolean =>
      isSameSecret(headers.authorization, `HMAC ${createHmac('sha256', key).update(body).digest('base64')}`);
    if (!keys.some(signedWith)) return { refused: 401, reason: 'The signature does not match security_token.' };

    const { data } = messageActivity.safeParse(parseObject(body.toString()));
    if (!data) return { refused: 400, reason: 'This is not a message activity.' };
    // No header carries a time, but the activity's own is signed with the rest.
    if (!isFresh(Date.parse(data.timestamp), FRESH_MS)) {
      return { refused: 401, reason: "The message was not written within 5 minutes of this server's time." };
    }
    const reply = await host.receive(toCommand(data));
    return { json: reply && toActivity(reply) };
  }

  return { fits, webhook };
}

function toCommand(activity: z.infer<typeof messageActivity>): TypedCommand {
  const botNames = (activity.entities ?? []).flatMap((entity) => {
    const mentioned = mention.safeParse(entity).data?.mentioned;
    return mentioned?.id.startsWith(BOT_ID) ? [mentioned.name] : [];
  });
  const { text, botName } = typedText(activity.text ?? '', botNames);
  // What follows names the thread.
  const [channel = ''] = activity.conversation.id.split(';');
  return {
    kind: 'command',
    // An activity does not name its webhook, and a new token must not make an old message new.
    bot: 'webhook',
    // An activity's id is a time, and so is unique only within its channel.
    id: `${channel}/${activity.id}`,
    user: activity.from.aadObjectId || activity.from.id,
    channel,
    sentAt: Date.parse(activity.timestamp),
    text,
    prefix: botName ? `@${botName} ` : '',
    answersInAck: true,
    replyTo: undefined,
  };
}
