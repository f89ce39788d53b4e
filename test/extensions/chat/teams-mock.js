// A Teams outgoing webhook as its documentation describes it. It only sends: the response is the one reply.
import { createHmac } from 'node:crypto';
import { marked } from 'marked';

export const SECURITY_TOKEN = Buffer.from('the security token of the mock..').toString('base64');
const MAX_BYTES = 28 * 1024;
const BOT = { id: '28:webhook', name: 'Skillyard' };
const NAMED = { amp: '&', lt: '<', gt: '>', quot: '"' };

export function signTeams(body, token = SECURITY_TOKEN) {
  return { authorization: `HMAC ${createHmac('sha256', Buffer.from(token, 'base64')).update(body).digest('base64')}` };
}

/** `html` is the message as Teams sends it, in place of `text`. */
export function teamsActivity({ id, user, text, html, channel = '19:general@thread.tacv2', at = Date.now() }) {
  const typed = text?.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return {
    type: 'message',
    id,
    timestamp: new Date(at).toISOString(),
    channelId: 'msteams',
    from: { id: `29:${user}`, name: 'A person', aadObjectId: user },
    conversation: { id: `${channel};messageid=${id}` },
    recipient: null,
    text: html ?? `<p><at>${BOT.name}</at>&nbsp;${typed}</p>\n`,
    entities: [{ type: 'mention', mentioned: BOT }, { type: 'clientInfo' }],
  };
}

/** What people see of a reply, read as Markdown with HTML in it: the reading under which the most can go wrong. */
export function readActivity({ text, entities = [] }) {
  const html = marked
    .parse(text)
    .trim()
    .replace(/^<p>|<\/p>$/g, '');
  const lines = html.split(/<br\/?>/);
  const shown = lines
    .map((line) =>
      line
        .replace(/<[^>]*>/g, '')
        .replace(/ +/g, ' ')
        .replace(/^ /, ''),
    )
    .join('\n')
    .replace(/&(?:#(\d+)|(amp|lt|gt|quot));/g, (_, code, name) => NAMED[name] ?? String.fromCharCode(code))
    .replaceAll('\u00a0', ' ');
  return {
    text: shown,
    private: false,
    notifies: entities.length > 0 || /<at\b/i.test(html),
    formatted: lines.some((line) => line.includes('<')),
  };
}

/** A driver of the shared suite. */
export async function startTeams() {
  const violations = [];
  let serverUrl;
  let lastId = Date.now();
  return {
    platform: 'teams',
    settings: { security_token: SECURITY_TOKEN, quick_ms: 400 },
    can: { webhook: true, lateReplies: false, privateReplies: false, buttons: false },
    violations,
    attach: async (url) => void (serverUrl = url),
    compose: (typed) => ({ ...typed, id: String(++lastId), shown: [] }),
    async send(message, fault) {
      const at = Date.now() - (fault === 'stale' ? 6 * 60_000 : 0);
      const body = JSON.stringify(teamsActivity({ ...message, at }), null, 1);
      const response = await fetch(`${serverUrl}/chat/teams`, {
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          ...signTeams(body, fault === 'forged' ? 'b3RoZXI=' : undefined),
        },
        body,
      });
      const answer = await response.text();
      if (response.status !== 200) return { accepted: false };
      if (answer.length * 2 > MAX_BYTES) violations.push('An answer was over 28 KB.');
      const activity = answer ? JSON.parse(answer) : {};
      if (activity.type === 'message' && activity.text) message.shown.push(readActivity(activity));
      else violations.push('An answer was not a message.');
      return { accepted: true };
    },
    replies: (message) => message.shown,
    close: async () => {},
  };
}
