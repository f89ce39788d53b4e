import type { Audit } from '../../auth/audit.js';
import type { ProjectKey } from '../../auth/project-key.js';
import type { Approvals } from '../../pipeline/approvals.js';
import type { CallExecutor } from '../../pipeline/call-executor.js';
import type { Calls } from '../../pipeline/calls.js';
import type { QueueStore } from '../../store/leased-queue.js';
import type { Agent } from '../agent/agent.js';
import type { Commands } from './commands/config/commands.js';
import type { ChatSettings } from './settings.js';

/** What chat uses of an open project. */
export interface ChatServices {
  submit: CallExecutor['submit'];
  commands: Pick<Commands, 'interpret' | 'list'>;
  agent: Pick<Agent, 'ask'>;
  approvals: Pick<Approvals, 'get' | 'approve' | 'reject'>;
  calls: Pick<Calls, 'get' | 'list'>;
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
