import * as z from 'zod';
import { milliseconds, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const CHANNEL_TYPES = ['webhook', 'slack', 'feishu', 'dingtalk', 'wecom'] as const;
const MAX_CHANNELS = 20;

const channel = z
  .strictObject({
    type: z.enum(CHANNEL_TYPES).describe(`Choose one of ${CHANNEL_TYPES.join(', ')}.`),
    url: text
      .refine(isWebhookUrl, 'an http or https URL with no user name')
      .describe('Give the whole address of the webhook or robot, best as ${NAME}.'),
    secret: text.optional(),
  })
  .refine(({ type, secret }) => secret === undefined || (type !== 'slack' && type !== 'wecom'), {
    error: 'without a "secret", as Slack and WeCom take none',
  })
  .describe('Write a channel as {type: slack, url: ...}.');

export type AlertChannel = z.output<typeof channel>;

export const alertKeys = {
  alerts: z
    .strictObject({
      channels: z.array(channel).max(MAX_CHANNELS).default([]),
      check_every_ms: milliseconds.min(500).max(600_000).default(DEFAULTS.alerts.check_every_ms),
    })
    .superRefine(hideUrls, { when: () => true })
    .prefault({}),
};

function isWebhookUrl(address: string): boolean {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return false;
  const { username, password } = new URL(address);
  return username === '' && password === '';
}

/** A message about a wrong value quotes it, and a webhook's address is a credential wherever it was put. */
function hideUrls(_alerts: unknown, { issues }: z.RefinementCtx): void {
  for (const issue of issues) {
    if (typeof issue.input === 'string' && issue.input.includes('/')) Object.assign(issue, { input: '(hidden)' });
  }
}
