import { setTimeout as sleep } from 'node:timers/promises';
import type { AdapterHost } from '../adapter.js';
import { deliveryByStatus } from '../platform-request.js';
import { deliver } from './deliver.js';
import { callApi, errorCode, isSocketUrl } from './hosts.js';
import { readClick, readCommand } from './incoming.js';
import { toReply } from './message.js';
import type { SlackSettings } from './settings.js';
import { type OnEnvelope, SocketLink } from './socket-link.js';

const MIN_LINK_LIFE_MS = 1000;
const MAX_WAIT_MS = 10 * 60_000;

/** When Slack asks for a new connection, the old one goes on serving until Slack closes it, so there is no gap. */
export async function holdConnection(
  settings: SlackSettings,
  appToken: string,
  host: AdapterHost,
  signal: AbortSignal,
): Promise<void> {
  const links = new Set<SocketLink>();
  const closeAll = (): Promise<unknown> => Promise.all([...links].map((link) => link.close()));
  const onAbort = (): void => void closeAll();
  const onOpen = (): void => host.log({ level: 'info', message: 'Connected to Slack.' });
  signal.addEventListener('abort', onAbort);
  try {
    while (!signal.aborted) {
      const url = await askForUrl(settings, appToken, signal);
      if (signal.aborted) break;
      const link = new SocketLink(url, answerEnvelopes(settings, host), onOpen);
      links.add(link);
      void link.closed.then(() => link.close()).then(() => links.delete(link));
      await Promise.all([link.spent, pause(MIN_LINK_LIFE_MS, signal)]);
    }
  } finally {
    signal.removeEventListener('abort', onAbort);
    await closeAll();
  }
}

async function askForUrl(settings: SlackSettings, appToken: string, signal: AbortSignal): Promise<string> {
  const reply = await callApi(settings, 'apps.connections.open', appToken, {});
  const { ok, url } = reply.json;
  if (ok === true && typeof url === 'string') {
    if (isSocketUrl(url, settings)) return url;
    throw new Error("the socket's address is on neither Slack's own hosts nor api_base_url");
  }
  const byStatus = deliveryByStatus(reply);
  const cause = errorCode(reply) ?? `status ${reply.status}`;
  if (byStatus.outcome !== 'retry') {
    throw new Error(`Slack refused app_token (${cause}): it takes an app-level token with connections:write`);
  }
  await pause(Math.min(byStatus.afterMs ?? 0, MAX_WAIT_MS), signal);
  throw new Error(`Slack opened no connection (${cause})`);
}

function answerEnvelopes(settings: SlackSettings, host: AdapterHost): OnEnvelope {
  return async ({ type, payload }, acknowledge) => {
    try {
      const incoming = type === 'slash_commands' ? readCommand(settings, payload) : readClick(settings, payload);
      const reply = incoming && (await host.receive(incoming));
      const sent = await acknowledge(reply && toReply(reply));
      // The gateway counts this reply as given, so it must not end with the connection.
      if (!sent && reply && incoming.replyTo) await deliver(settings, incoming.replyTo.address, reply);
    } catch (error) {
      host.log({ level: 'error', message: `A message from Slack was not answered: ${(error as Error).message}` });
    }
  };
}

async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}
