import { isPlatformSocket, type PlatformHosts, type PlatformReply, postToPlatform } from '../platform-request.js';
import type { SlackSettings } from './settings.js';

const API = 'https://slack.com/api';
const HOSTS = ['slack.com', 'hooks.slack.com', 'hooks.slack-gov.com'];
const SOCKET_DOMAINS = ['slack.com', 'slack-gov.com'];

export function slackHosts(settings: SlackSettings): PlatformHosts {
  return { hosts: HOSTS, baseUrl: settings.api_base_url };
}

export function isSocketUrl(address: string, settings: SlackSettings): boolean {
  return isPlatformSocket(address, SOCKET_DOMAINS, settings.api_base_url);
}

export function callApi(settings: SlackSettings, method: string, token: string, json: object): Promise<PlatformReply> {
  const headers = { authorization: `Bearer ${token}` };
  return postToPlatform(`${settings.api_base_url ?? API}/${method}`, slackHosts(settings), { json, headers });
}

/** Slack's own word for what went wrong. Anything else in a reply might quote the request. */
export function errorCode({ json, text }: PlatformReply): string | undefined {
  const code = json.error ?? text.trim();
  return typeof code === 'string' && code !== 'ok' && /^[a-z_]{1,60}$/.test(code) ? code : undefined;
}
