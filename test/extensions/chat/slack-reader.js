/** What Slack makes of a message's JSON: the error with which it refuses it, or the post that people see. */
export function readMessage(body) {
  const blocks = body.blocks ?? [];
  const sections = blocks.filter(({ type }) => type === 'section').map(({ text }) => text);
  const actions = blocks.filter(({ type }) => type === 'actions').flatMap(({ elements }) => elements);
  if (!body.text?.trim() && blocks.length === 0) return { error: 'no_text' };
  if (body.text?.length > 4000) return { error: 'msg_too_long' };
  if (
    blocks.length > 50 ||
    sections.some(({ text }) => text.length === 0 || text.length > 3000) ||
    actions.some(({ value, text }) => value.length > 2000 || text.text.length > 75)
  ) {
    return { error: 'invalid_blocks' };
  }

  const parts = [{ text: body.text ?? '', verbatim: !body.link_names && body.parse !== 'full' }, ...sections];
  const shown =
    blocks.length > 0 ? sections.map(({ text }) => text.replace(/^```\n|\n```$/g, '')).join('\n') : body.text;
  const mayUnfurl = body.unfurl_links !== false || body.unfurl_media !== false;
  const post = {
    text: shown.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&'),
    private: body.response_type !== 'in_channel',
    notifies: parts.some(({ text, verbatim }) => /<[@!]/.test(text) || (!verbatim && /@\w/.test(text))),
    unfurls: mayUnfurl && parts.some(({ text }) => /https?:/.test(text)),
    formatted: blocks.length > 0 ? shown.includes('```') : body.mrkdwn !== false && /[*_~`]/.test(shown),
    buttons: actions.length > 0,
    actions,
  };
  return { post };
}
