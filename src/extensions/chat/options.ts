import type { Audit } from '../../auth/audit.js';
import type { ProjectKey } from '../../auth/project-key.js';
import type { ApprovalDesk } from '../../pipeline/approvals.js';
import type { Switchboard } from '../../pipeline/call-executor.js';
import type { CallDesk } from '../../pipeline/calls.js';
import type { QueueStore } from '../../store/leased-queue.js';
import type { Agent } from '../agent/agent.js';
import type { Commands } from './commands/config/commands.js';
import type { ChatSettings } from './settings.js';

/** What chat uses of an open project. */
export interface ChatServices {
  submit: Switchboard['submit'];
  commands: Pick<Commands, 'interpret' | 'list'>;
  agent: Pick<Agent, 'ask'>;
  approvals: Pick<ApprovalDesk, 'get' | 'approve' | 'reject'>;
  calls: Pick<CallDesk, 'get' | 'list'>;
}

export interface ChatOptions extends QueueStore {
  dir: string;
  settings: () => ChatSettings;
  key: ProjectKey;
  audit: Audit;
}

export interface ChatContext extends ChatOptions {
  services: ChatServices;
}
