/**
 * The checks that every platform passes, in every mode, against a real `serve`.
 *
 * A driver is a platform's mock together with its people. It imports nothing from vitest, since one lives across many
 * tests and the benchmark uses one too. It enforces the platform's documented limits, as the platform would.
 *
 * @typedef {object} Driver
 * @property {'slack' | 'teams' | 'feishu' | 'dingtalk'} platform
 * @property {object} settings What goes under `chat.PLATFORM`: credentials, mode and `api_base_url`. The suite adds
 *   `users`, `default_role`, `ask`, `replies` and `approval_channel`.
 * @property {{ webhook: boolean, lateReplies: boolean, privateReplies: boolean, buttons: boolean }} can
 * @property {(serverUrl: string) => Promise<void>} attach Called after each start of a server. In a socket mode it
 *   waits until that server has connected.
 * @property {(typed: { user: string, text: string }) => Message} compose A new message with an id and a reply address of
 *   its own. `text` is a command without its slash, such as `echo hello`; the driver dresses it as the platform would.
 * @property {(click: { user: string, post: Post, decision: 'approve' | 'reject' }) => Message} [click] With `buttons`.
 * @property {(message: Message, fault?: 'forged' | 'stale') => Promise<{ accepted: boolean }>} send Delivers it, and
 *   resolves on the acknowledgement. Sending a message again is a redelivery; if its `text` was changed meanwhile, the
 *   new text goes under the old id. Faults are asked only of a `webhook`: a wrong signature, or a right one long ago.
 * @property {(message: Message) => Post[]} replies All that its sender has been shown for it so far, in order, with what
 *   came in acknowledgements.
 * @property {(channel: string) => Post[]} [posts] With `buttons`: what was posted to that channel unasked.
 * @property {(message: Message, count: number) => void} [failReplies] With `lateReplies`: the next `count` tries to reply
 *   to it get the platform's passing failure, such as a 429 that asks for a second's wait, or a 500.
 * @property {string[]} violations Each limit that the server broke, such as size, number of posts or a deadline.
 * @property {() => Promise<void>} close
 *
 * @typedef {object} Message Whatever else the driver needs, and:
 * @property {string} text
 * @property {string} [secret] The part of its reply address that must reach no log, skill or database file.
 *
 * @typedef {object} Post
 * @property {string} text As a person would read it, with the platform's escapes undone.
 * @property {boolean} private Only the sender sees it.
 * @property {boolean} notifies It would mention or notify someone.
 * @property {boolean} [buttons]
 */

/**
 * Declares the suite. Drivers of different platforms that are passed together share one project and its restarts, which
 * is much quicker: `chatSuite('Slack and Teams webhooks', startSlack, startTeams)`.
 *
 * @param {string} title
 * @param {...(() => Promise<Driver>)} starters
 */
export function chatSuite(title, ...starters) {
  throw new Error(`The suite is not written yet: ${title}, ${starters.length}`);
}
