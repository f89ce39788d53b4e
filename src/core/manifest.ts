import type { Json, JsonObject } from './json.js';
import type { McpTool } from './mcp-tool.js';

/** What callers see of an example. A test reads the rest from the file. */
export interface Example {
  input: JsonObject;
  output?: Json;
  error?: string;
  request?: string;
}

/** Starts a skill: an event, whose data is the input, or a schedule. */
export type Trigger = { event: string } | { cron: string; timezone?: string; input?: JsonObject };

export type FolderAccess = 'read' | 'write';

/** The keys that kinds add to a manifest. A kind declares its own in its `kind.ts`. */
export interface KindSections {
  /** Declared here because the builder and the sandbox read it too. */
  mcp?: McpTool;
}

/** `skill.yaml` after its checks, with defaults filled in. Keys keep the names that users write. */
export interface Manifest extends KindSections {
  id: string;
  description: string;
  version: string;
  name?: string;
  owner?: string;
  group?: string;
  tags: string[];
  metadata?: JsonObject;
  input_schema: JsonObject;
  output_schema?: JsonObject;
  examples: Example[];
  /** As listings show it: `code`, `http`, `steps`, `rules` or `instructions`. A tool of an MCP server is listed as `code`. */
  kind: string;
  entry?: string;
  timeout_ms: number;
  latency_goal_ms: number;
  /** A workflow has side effects if any version that one of its steps may reach has them. */
  side_effect: boolean;
  retry_policy: { max_attempts: number; initial_delay_ms: number; backoff_factor: number };
  circuit_breaker: { error_rate: number; window_ms: number; min_calls: number; open_ms: number };
  fallback_skill_id?: string;
  network_policy: { allowed_hosts: string[]; timeout_ms: number };
  limits: {
    memory_mb: number;
    max_concurrent?: number;
    calls_per_minute?: number;
    queue_timeout_ms: number;
    calls_per_process: number;
  };
  cache: 'caller' | 'shared';
  /** Whom one process serves. Left out, it is one caller. */
  isolation?: 'caller' | 'shared';
  /** In a cluster, the label of the workers that run it. */
  pool?: string;
  config_schema: Record<string, JsonObject>;
  auth_required: boolean;
  approval_required: boolean;
  required_secrets: string[];
  /** Each is `id` or `id@range`. A workflow's are the skills of its steps. */
  dependencies: string[];
  emits: string[];
  triggers: Trigger[];
  /** The machine's programs that it needs. Never empty. With any, it may start programs, and has a scratch folder. */
  programs?: string[] | undefined;
  /** The npm dependencies whose install scripts run, in the sandbox for programs. */
  install_scripts?: string[] | undefined;
  filesystem: { scratch: boolean; data?: boolean; folders?: Record<string, FolderAccess> };
}
