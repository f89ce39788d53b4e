import * as z from 'zod';
import { parseObject } from '../platform-request.js';

export const messageSchema = z.object({
  chat_type: z.string(),
  message_type: z.enum(['text', 'post']),
  content: z.string(),
  mentions: z
    .array(z.object({ key: z.string(), name: z.string(), id: z.object({ open_id: z.string().nullish() }) }))
    .nullish(),
});

type Message = z.output<typeof messageSchema>;

/** Rich text, which is what a pasted command often becomes: lines of pieces. A mention's `user_id` holds its key. */
const pieceSchema = z.object({
  text: z.string().optional(),
  href: z.string().optional(),
  user_id: z.string().optional(),
});
const postSchema = z.array(z.array(pieceSchema));

const MENTION = /@_user_\d+/g;

/**
 * The line that a person addressed to the bot, or undefined where a group's message is for others. It is for the bot if
 * it opens with the bot's mention, or opens with a slash and mentions the bot later.
 */
export async function commandIn(message: Message, botId: () => Promise<string>): Promise<string | undefined> {
  const text = textOf(message).trim();
  const isDirect = message.chat_type === 'p2p';
  const mentions = new Map(message.mentions?.map((mention) => [mention.key, mention]));
  if (mentions.size === 0) return isDirect ? text : undefined;

  const bot = await botId();
  const own = [...text.matchAll(MENTION)].find(([key]) => mentions.get(key)?.id.open_id === bot);
  const addressing = own && (own.index === 0 || text.startsWith('/')) ? own.index : undefined;
  if (!isDirect && addressing === undefined) return undefined;
  return text
    .replace(MENTION, (key, index: number) => {
      if (index === addressing) return '';
      const name = mentions.get(key)?.name;
      // People choose their own names, and one must not add arguments to another's command.
      return name === undefined ? key : `@${name.replace(/[\s\p{Quotation_Mark}\\]+/gu, '_')}`;
    })
    .trim();
}

function textOf({ message_type, content }: Message): string {
  const { text, content: lines } = parseObject(content);
  if (message_type === 'text') return typeof text === 'string' ? text : '';
  return (postSchema.safeParse(lines).data ?? []).map((pieces) => pieces.map(pieceText).join('')).join('\n');
}

/** A link gives its address. Feishu also makes links of typed names, such as `example.com`, and those stay as typed. */
function pieceText({ text, href, user_id }: z.output<typeof pieceSchema>): string {
  if (!href) return text ?? user_id ?? '';
  const bare = (address: string): string => address.replace(/^(https?:\/\/|mailto:|tel:)|\/$/gi, '');
  return text && bare(text) === bare(href) ? text : href;
}
