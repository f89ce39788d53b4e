import { AGENT_OPERATIONS } from '../extensions/agent/operations.js';
import { MARKET_OPERATIONS } from '../extensions/market/operations.js';
import { TABLE_OPERATIONS } from '../extensions/market/table-operations.js';
import { ACCESS_OPERATIONS } from './access.js';
import { CALL_OPERATIONS } from './calls.js';
import { DATA_OPERATIONS } from './data.js';
import { INSIGHT_OPERATIONS } from './insight.js';
import type { RuntimeOperation } from './operation.js';
import { RELEASE_OPERATIONS } from './releases.js';
import { SECRET_OPERATIONS } from './secrets.js';
import { SERVER_OPERATIONS } from './servers.js';
import { SKILL_OPERATIONS } from './skills.js';

/** Every command loads this, so a handler imports anything heavy only when it runs. */
const TABLE = [
  ...SKILL_OPERATIONS,
  ...CALL_OPERATIONS,
  ...RELEASE_OPERATIONS,
  ...ACCESS_OPERATIONS,
  ...SECRET_OPERATIONS,
  ...DATA_OPERATIONS,
  ...SERVER_OPERATIONS,
  ...INSIGHT_OPERATIONS,
  ...AGENT_OPERATIONS,
  ...MARKET_OPERATIONS,
  ...TABLE_OPERATIONS,
] as const;

export const OPERATIONS: readonly RuntimeOperation[] = TABLE;

export type Signatures = NonNullable<(typeof TABLE)[number]['types']>;
