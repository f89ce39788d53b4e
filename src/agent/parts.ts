import type { Files } from '../access/files/files.js';
import type { ProjectParts } from '../catalog/parts.js';
import type { Search } from '../catalog/search/search.js';
import type { Tracing } from '../observe/tracing/tracing.js';
import type { CallRequest } from '../skill/call.js';
import type { Caller } from '../skill/caller.js';
import type { CallResult } from '../skill/result.js';
import type { Skill } from '../skill/skill.js';
import type { Llm } from './llm.js';

export interface AgentParts extends ProjectParts {
  llm: Llm;
  search: Search;
  files: Files;
  tracing: Tracing | undefined;
  call(request: CallRequest): Promise<CallResult>;
  circuitIsOpen(skill: Skill, caller: Caller): boolean;
}
