import type { SkillContext } from '../../core/context.js';
import type { PackageServer } from '../../core/mcp-tool.js';
import type { ServerParams } from '../../core/messages.js';
import type { SkillModule } from '../load-skill.js';
import { startServer } from './start-server.js';

interface Message {
  id?: number;
  method?: string;
  params?: { progressToken?: number; progress: number; total?: number; message?: string; data?: unknown };
  result?: Result;
  error?: { message: string };
}

interface Result {
  isError?: boolean;
  content?: { text?: string }[];
  tools?: unknown[];
  nextCursor?: string;
}

/** Stands where a skill's code would, and passes each call to an MCP server as its client. */
export class ServerSkill implements SkillModule {
  readonly #handshake: object;
  readonly #server: ReturnType<typeof startServer>;
  readonly #open = new Map<unknown, { settle: (reply: Message) => void; context: SkillContext | undefined }>();
  #lastId = 0;

  constructor(root: string, params: ServerParams) {
    this.#handshake = params.handshake;
    this.#server = startServer(root, params as PackageServer, (line) => this.#receive(line));
  }

  async onInit(): Promise<void> {
    await this.#request('initialize', this.#handshake);
    this.#send({ method: 'notifications/initialized' });
  }

  /** `input` holds the parameters of `tools/call`, or is null to list the tools. */
  async execute(input: unknown, context: SkillContext): Promise<unknown> {
    if (input === null) return { version: this.#server.version, tools: await this.#list(context) };
    const result = await this.#request('tools/call', input as object, context);
    if (!result.isError) return result;
    throw failure(result.content?.flatMap(({ text }) => text ?? []).join('\n'));
  }

  async #list(context: SkillContext, cursor?: string): Promise<unknown[]> {
    const { tools = [], nextCursor } = await this.#request('tools/list', { cursor }, context);
    return nextCursor ? [...tools, ...(await this.#list(context, nextCursor))] : tools;
  }

  async #request(method: string, params: object, context?: SkillContext): Promise<Result> {
    const id = ++this.#lastId;
    const { result = {}, error } = await new Promise<Message>((settle) => {
      this.#open.set(id, { settle, context });
      context?.signal.addEventListener('abort', () => {
        this.#send({ method: 'notifications/cancelled', params: { requestId: id } });
        settle({ error: { message: 'The call was stopped.' } });
      });
      this.#send({ id, method, params: context ? { ...params, _meta: { progressToken: id } } : params });
    });
    this.#open.delete(id);
    if (error) throw failure(error.message);
    return result;
  }

  #receive(line: string): void {
    const message = parse(line);
    if (!message) return console.info(line);
    const { id, method, params } = message;
    if (method === undefined) this.#open.get(id)?.settle(message);
    else if (method === 'ping') this.#send({ id, result: {} });
    else if (id !== undefined)
      this.#send({ id, error: { code: -32601, message: `Skillyard does not offer ${method}.` } });
    else if (method === 'notifications/message') console.info(params?.data);
    else if (method === 'notifications/progress' && params)
      this.#open.get(params.progressToken)?.context?.progress(params.progress, params.total, params.message);
  }

  #send(message: object): void {
    this.#server.write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }
}

function parse(line: string): Message | undefined {
  try {
    const message = JSON.parse(line) as Message & { jsonrpc?: string };
    return message.jsonrpc === '2.0' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** It has no stack, which would show only this file. */
function failure(message: string | undefined): Error {
  return Object.assign(new Error(message || 'The tool failed, and did not say why.'), { stack: undefined });
}
