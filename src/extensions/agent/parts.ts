import type { ProjectParts } from '../../catalog/parts.js';
import type { CallRequest } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import type { Files } from '../../files/files.js';
import type { Search } from '../../search/search.js';
import type { Tracing } from '../../telemetry/tracing/tracing.js';
import type { Llm } from './llm.js';

export interface AgentParts extends ProjectParts {
  llm: Llm;
  search: Search;
  files: Files;
  tracing: Tracing | undefined;
  call(request: CallRequest): Promise<CallResult>;
  circuitIsOpen(skill: Skill, caller: Caller): boolean;
}
