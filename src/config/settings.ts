import type { JsonObject } from '../core/json.js';
import { processCap } from '../core/process-cap.js';
import { ACCESS_DEFAULTS, type AccessSettings } from './settings/types/access.js';
import { ALERT_DEFAULTS, type AlertSettings } from './settings/types/alerts.js';
import { CALL_DEFAULTS, type CallSettings } from './settings/types/calls.js';
import type { ChatSettings } from './settings/types/chat.js';
import type { ClusterSettings } from './settings/types/cluster.js';
import { FILE_DEFAULTS, type FileSettings } from './settings/types/files.js';
import type { LlmSettings } from './settings/types/llm.js';
import { MARKET_DEFAULTS, type MarketSettings } from './settings/types/market.js';
import { MCP_DEFAULTS, type McpSettings } from './settings/types/mcp.js';
import { SEARCH_DEFAULTS, type SearchSettings } from './settings/types/search.js';
import { SECRET_DEFAULTS, type SecretSettings } from './settings/types/secrets.js';
import { TELEMETRY_DEFAULTS, type TelemetrySettings } from './settings/types/telemetry.js';

export interface Limits {
  manifest_bytes: number;
  input_bytes: number;
  output_bytes: number;
  /** How deeply input and output may nest. */
  depth: number;
  /** Sandbox processes that one Skillyard process may hold. */
  processes: number;
  /** A sandbox process with no call for this long ends. */
  idle_ms: number;
  /** Calls that may wait for one skill. */
  queue: number;
  /** Async calls that may wait in the whole project. */
  async_queue: number;
  /** All of `context.cache` together. */
  cache_bytes: number;
  /** For each caller, over all skills. */
  caller_calls_per_minute?: number;
  /** How long a shutdown waits for running calls. */
  drain_ms: number;
  /** A skill's own files, and then its installed dependencies. */
  code_bytes: number;
  code_files: number;
  dependency_bytes: number;
  install_ms: number;
  /** How deeply calls may invoke each other, and how many events may follow from one call in a row. */
  nesting: number;
}

/** `skillyard.yaml` after its checks, with defaults filled in. */
export interface Settings
  extends AccessSettings,
    SecretSettings,
    FileSettings,
    SearchSettings,
    LlmSettings,
    McpSettings,
    AlertSettings,
    MarketSettings,
    TelemetrySettings,
    ChatSettings,
    ClusterSettings,
    CallSettings {
  sandbox: 'kernel' | 'weak';
  skills: Record<string, { config?: JsonObject; allowed_hosts?: string[]; trigger_role?: string }>;
  limits: Limits;
  /** Beyond the address that the server listens on. */
  http: { allowed_hosts: string[]; allowed_origins: string[] };
}

const MIB = 1024 * 1024;

export const DEFAULT_SETTINGS: Settings = {
  sandbox: 'kernel',
  skills: {},
  limits: {
    manifest_bytes: MIB,
    input_bytes: 16 * MIB,
    output_bytes: 16 * MIB,
    depth: 128,
    processes: processCap(),
    idle_ms: 30_000,
    queue: 1000,
    async_queue: 100_000,
    cache_bytes: 64 * MIB,
    drain_ms: 30_000,
    code_bytes: 128 * MIB,
    code_files: 10_000,
    dependency_bytes: 1024 * MIB,
    install_ms: 120_000,
    nesting: 8,
  },
  http: { allowed_hosts: [], allowed_origins: [] },
  ...ACCESS_DEFAULTS,
  ...SECRET_DEFAULTS,
  ...FILE_DEFAULTS,
  ...SEARCH_DEFAULTS,
  ...MCP_DEFAULTS,
  ...CALL_DEFAULTS,
  ...TELEMETRY_DEFAULTS,
  ...MARKET_DEFAULTS,
  ...ALERT_DEFAULTS,
};
