import type { JsonObject } from '../../core/json.js';

/** What a person did in a chat, once its platform's adapter has verified it. */
export type Incoming = TypedCommand | ButtonClick;

interface Envelope {
  /** The app or robot that got it. With the platform and `id`, it names one message for good. */
  bot: string;
  /** The same in every delivery of this message. */
  id: string;
  /** The platform's id of the person, as `users` in the settings lists it. */
  user: string;
  channel: string;
  /** When it was written, by the signed body, in milliseconds since the epoch. One too old to be remembered is dropped. */
  sentAt?: number | undefined;
  /** Whether the acknowledgement can carry a reply. */
  answersInAck: boolean;
  /** Undefined where the platform allows no late reply. */
  replyTo: ReplyRoute | undefined;
}

export interface TypedCommand extends Envelope {
  kind: 'command';
  /** As typed, with the platform's escapes undone and the bot's own mention removed: `/rate USD CNY`, or `rate USD CNY`. */
  text: string;
  /** What a person types before a command's name here, for help and hints: `/`, `/skillyard ` or nothing. */
  prefix: string;
}

export interface ButtonClick extends Envelope {
  kind: 'click';
  callId: string;
  decision: 'approve' | 'reject';
}

/** Where late replies go, and what the platform allows there. */
export interface ReplyRoute {
  /** Whatever the adapter needs to deliver. It is stored encrypted, and never logged or shown to a skill. */
  address: JsonObject;
  /** Milliseconds since the epoch. Nothing is sent after it. */
  expiresAt?: number | undefined;
  /** How many posts may be tried in all, failed ones included. */
  maxPosts?: number | undefined;
}

export interface ChatMessage {
  /** Plain text from anyone. The adapter makes sure that it shows as it is, and mentions and notifies nobody. */
  text: string;
  /** For the person who asked alone, where the platform can do that. */
  private: boolean;
  /** Adds the buttons Approve and Reject, whose clicks name this call. */
  approval?: { callId: string } | undefined;
}

/** A reason is logged, so it holds no address, token or text of a message. */
export type Delivery =
  | { outcome: 'done' }
  | { outcome: 'retry'; reason: string; afterMs?: number | undefined }
  | { outcome: 'refused'; reason: string };

/** The way out to one platform. */
export interface Outlet {
  /** Whether the message, once escaped and wrapped, is within the size limit. Longer text is cut until it is. */
  fits(message: ChatMessage): boolean;
  /**
   * Makes one try. `key` has at most 50 characters and is the same in every try of this message, for a platform that
   * drops repeats. A rejection counts as `retry`. Left out where the platform allows no late reply.
   */
  deliver?(address: JsonObject, message: ChatMessage, key: string): Promise<Delivery>;
  /** The address for posting to a channel unasked. Only a platform with approval buttons has it. */
  channelAddress?(channel: string): JsonObject;
}
