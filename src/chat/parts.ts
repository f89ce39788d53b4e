import type { Agent } from '../agent/agent.js';
import type { ApprovalDesk } from '../calls/approval-desk.js';
import type { CallDesk } from '../calls/call-desk.js';
import type { Switchboard } from '../calls/switchboard.js';
import type { Commands } from '../catalog/commands/commands.js';
import type { ProjectParts } from '../catalog/parts.js';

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
