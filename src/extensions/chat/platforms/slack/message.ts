import type { ChatMessage } from '../adapter.js';

/** Slack splits a longer text into several messages. */
const MAX_TEXT = 4000;
const MAX_SECTION = 3000;

/** Asks Slack to find no formatting, names or links in the text. */
const AS_WRITTEN = { mrkdwn: false, parse: 'none', link_names: false, unfurl_links: false, unfurl_media: false };

export function fits({ text, approval }: ChatMessage): boolean {
  return approval ? fenced(text).length <= MAX_SECTION : escaped(text).length <= MAX_TEXT;
}

/** The body of an acknowledgement, or of a post to a reply URL. */
export function toReply(message: ChatMessage): object {
  return { response_type: message.private ? 'ephemeral' : 'in_channel', ...toContent(message) };
}

export function toContent({ text, approval }: ChatMessage): object {
  // Slack refuses a message with no text.
  const content = { text: text.trim() === '' ? '(empty)' : escaped(text), ...AS_WRITTEN };
  if (!approval) return content;
  const { callId } = approval;
  const blocks = [
    { type: 'section', text: { type: 'mrkdwn', text: fenced(text), verbatim: true } },
    {
      type: 'actions',
      elements: [button('Approve', 'approve', 'primary', callId), button('Reject', 'reject', 'danger', callId)],
    },
  ];
  return { ...content, blocks };
}

function button(label: string, decision: string, style: string, callId: string): object {
  return { type: 'button', text: { type: 'plain_text', text: label }, action_id: decision, style, value: callId };
}

/** Every mention and link of Slack's is written between angle brackets. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Backticks have no escape, so a space of no width keeps them from ending the fence. */
function fenced(text: string): string {
  return `\`\`\`\n${escaped(text).replace(/`(?=`)/g, '`\u200b')}\n\`\`\``;
}
