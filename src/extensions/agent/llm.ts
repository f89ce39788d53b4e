import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../core/backoff.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { httpClient, type Response, retryAfterMs } from '../../egress/client.js';
import type { AgentSettings, LlmEndpoint } from './settings.js';

const RETRIES = { firstMs: 500, maxMs: 30_000, jitter: -0.5 };
const QUOTED_CHARS = 300;

export interface ChatRequest {
  messages: JsonObject[];
  tools?: JsonObject[];
}

export interface Choice {
  message: JsonObject;
  finish_reason?: unknown;
  usage?: unknown;
}

interface Setback {
  reason: string;
  /** Set where the same request may succeed later: the least wait that the endpoint asked for. */
  retryAfterMs?: number;
}

/** A client of the Chat Completions endpoint that the `llm` settings name. */
export class Llm {
  readonly #settings: () => AgentSettings;

  constructor({ settings }: { settings: () => AgentSettings }) {
    this.#settings = settings;
  }

  /** Throws if there is none. */
  endpoint(): LlmEndpoint {
    const { llm } = this.#settings();
    if (llm) return llm;
    throw new SkillError(
      'SKILL_UNAVAILABLE',
      "No language model is set. Name any OpenAI-compatible endpoint in skillyard.yaml, as in\nllm: { base_url: 'http://127.0.0.1:8080/v1', model: NAME, api_key: '${LLM_API_KEY}' }",
    );
  }

  async complete(prompt: string, signal?: AbortSignal): Promise<string> {
    return textOf(await this.chat({ messages: [{ role: 'user', content: prompt }] }, signal));
  }

  /** Gives the assistant's message as it came. */
  async chat(request: ChatRequest, signal?: AbortSignal): Promise<JsonObject> {
    return (await this.choice(request, signal)).message;
  }

  /** The message, and why the model stopped. */
  async choice(request: ChatRequest, signal?: AbortSignal): Promise<Choice> {
    const endpoint = this.endpoint();
    const { model, temperature, extra_body, max_wait_ms } = endpoint;
    const body = JSON.stringify({ model, temperature, ...extra_body, ...request });
    for (let attempt = 1; ; attempt++) {
      const outcome = await post(endpoint, body, signal);
      if ('message' in outcome) return outcome;
      if (signal?.aborted) throw new SkillError('CANCELLED', 'The request to the model was cancelled.');
      const { reason, retryAfterMs: waitMs = Infinity } = outcome;
      if (waitMs > max_wait_ms || attempt >= endpoint.max_attempts) {
        const retryable = waitMs !== Infinity;
        const tooLong = retryable && waitMs > max_wait_ms;
        const wait = tooLong ? `asks for a wait of ${Math.ceil(waitMs / 1000)} s, more than llm.max_wait_ms. It ` : '';
        throw new SkillError('SKILL_UNAVAILABLE', `The model at ${new URL(endpoint.base_url).host} ${wait}${reason}`, {
          retryable,
          details: { cause: 'llm', attempts: attempt, ...(retryable && waitMs > 0 && { retry_after_ms: waitMs }) },
        });
      }
      // After an abort, the next request ends at once.
      await sleep(Math.max(backoff(RETRIES, attempt), waitMs), undefined, { signal }).catch(() => {});
    }
  }
}

/** Content is text, or on some servers a list of parts. */
export function textOf({ content }: JsonObject): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map((part) => (isObject(part) && typeof part.text === 'string' ? part.text : '')).join('');
}

async function post(endpoint: LlmEndpoint, body: string, signal: AbortSignal | undefined): Promise<Choice | Setback> {
  const { base_url, api_key, timeout_ms } = endpoint;
  const url = new URL(base_url);
  // Refused here, because both fetch and a problem in the settings would quote the password.
  if (url.username || url.password) return { reason: 'has a user or password in llm.base_url. Use llm.api_key.' };
  url.pathname = url.pathname.replace(/\/*(chat\/completions\/*)?$/, '/chat/completions');
  const timeout = AbortSignal.timeout(timeout_ms);
  try {
    const response = await httpClient.request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(api_key && { authorization: `Bearer ${api_key}` }) },
      body,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    const text = await response.text();
    const choice = response.ok ? choiceIn(text) : undefined;
    return choice ?? setbackOf(response, quote(text, api_key));
  } catch (error) {
    if (timeout.aborted) return { reason: `gave no answer in ${timeout_ms} ms. Raise llm.timeout_ms if it is slow.` };
    const cause = quote(messageOf((error as Error).cause ?? error), api_key);
    return { reason: `could not be reached (${cause}). Check llm.base_url.`, retryAfterMs: 0 };
  }
}

function choiceIn(text: string): Choice | undefined {
  try {
    const { choices, usage } = JSON.parse(text) as { choices: Choice[]; usage?: unknown };
    const [choice] = choices;
    return isObject(choice?.message) ? { ...choice, usage } : undefined;
  } catch {
    return undefined;
  }
}

function setbackOf(response: Response, said: string): Setback {
  const { status } = response;
  // These answers often quote a part of the key.
  if (status === 401 || status === 403) return { reason: `answered ${status}. Check llm.api_key.` };
  if (status >= 500 || [408, 409, 429].includes(status)) {
    return { reason: `answered ${status}: ${said}`, retryAfterMs: retryAfterMs(response) };
  }
  return {
    reason: `answered ${status} with no chat completion. Check llm.base_url, llm.model and llm.extra_body. It said: ${said}`,
  };
}

function quote(text: string, key: string | undefined): string {
  return (key ? text.replaceAll(key, '***') : text).slice(0, QUOTED_CHARS).trim();
}
