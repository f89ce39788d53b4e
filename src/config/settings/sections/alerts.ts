import * as z from 'zod';
import { milliseconds, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const CHANNEL_TYPES = ['webhook', 'slack', 'feishu', 'dingtalk', 'wecom'] as const;
const MAX_CHANNELS = 20;

const channel = z
  .strictObject({
    type: z.enum(CHANNEL_TYPES).meta({
      description: 'The service that receives the alerts.',
      fix: `Choose one of ${CHANNEL_TYPES.join(', ')}.`,
    }),
    url: text.refine(isWebhookUrl, 'an http or https URL with no user name').meta({
      description:
        'The address of the incoming webhook or group robot, with its token. It is a credential, so write it ' +
        'as `${NAME}`.',
      fix: 'Give the whole address of the webhook or robot, best as ${NAME}.',
    }),
    secret: text.optional().describe('Signs the messages, for the types `webhook`, `feishu` and `dingtalk`.'),
  })
  .refine(({ type, secret }) => secret === undefined || (type !== 'slack' && type !== 'wecom'), {
    error: 'without a "secret", as Slack and WeCom take none',
  })
  .meta({ fix: 'Write a channel as {type: slack, url: ...}.' });

export type AlertChannel = z.output<typeof channel>;

export const alertKeys = {
  alerts: z
    .strictObject({
      channels: z
        .array(channel)
        .max(MAX_CHANNELS)
        .default([])
        .describe('The places that receive alerts. Each gets every alert.'),
      check_every_ms: milliseconds
        .min(500)
        .max(600_000)
        .default(DEFAULTS.alerts.check_every_ms)
        .describe('How often a server looks for low health, broken skills and unknown outcomes.'),
    })
    .superRefine(hideUrls, { when: () => true })
    .prefault({})
    .describe('Where a server sends its alerts.'),
};

function isWebhookUrl(address: string): boolean {
  if (!/^https?:\/\//i.test(address) || !URL.parse(address)) return false;
  const { username, password } = new URL(address);
  return username === '' && password === '';
}

/** A message about a wrong value quotes it, and a webhook's address is a credential wherever it was put. */
function hideUrls(_alerts: unknown, { issues }: z.RefinementCtx): void {
  for (const issue of issues) {
    if (typeof issue.input === 'string' && issue.input.includes('/')) Object.assign(issue, { input: '(hidden)' });
  }
}
