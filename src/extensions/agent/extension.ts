import type { Extension } from '../extension.js';
import { Agent, type AgentOptions } from './agent.js';
import { Llm } from './llm.js';
import type { AgentSettings } from './settings.js';

export const agent = {
  loadSettings: async () => (await import('./settings.js')).section,
  open(options) {
    const llm = new Llm(options);
    return { api: { llm, agent: new Agent({ ...options, llm }) } };
  },
} satisfies Extension<AgentSettings, Omit<AgentOptions, 'llm'>, { llm: Llm; agent: Agent }>;
