import type { ProjectParts } from '../../catalog/parts.js';
import type { ApprovalDesk } from '../../pipeline/approvals.js';
import type { Switchboard } from '../../pipeline/call-executor.js';
import type { CallDesk } from '../../pipeline/calls.js';
import type { Agent } from '../agent/agent.js';
import type { Commands } from './commands/config/commands.js';

/** What chat uses of an open project. */
export interface ChatServices {
  submit: Switchboard['submit'];
  commands: Pick<Commands, 'interpret' | 'list'>;
  agent: Pick<Agent, 'ask'>;
  approvals: Pick<ApprovalDesk, 'get' | 'approve' | 'reject'>;
  calls: Pick<CallDesk, 'get' | 'list'>;
}

export interface ChatParts extends ProjectParts {
  services: ChatServices;
}
