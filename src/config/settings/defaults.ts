import { DAY_MS } from '../../core/durations.js';
import { DEFAULT_VALUE_LIMITS } from '../../schema/limits.js';
import { processCap } from '../process-cap.js';

// Kept apart from the schemas, so that a project without a settings file starts without loading Zod.

const MIB = 1024 ** 2;
const GIB = 1024 ** 3;

export const TOOL_MODES = ['all', 'search', 'auto'] as const;
export type ToolMode = (typeof TOOL_MODES)[number];

/** Where npm's native packages keep their binaries, and Node its headers. */
const INSTALL_HOSTS = [
  'github.com:443',
  'objects.githubusercontent.com:443',
  'release-assets.githubusercontent.com:443',
  'nodejs.org:443',
];

export const DEFAULTS = {
  sandbox: 'kernel' as const,
  skills: {},
  limits: {
    manifest_bytes: MIB,
    ...DEFAULT_VALUE_LIMITS,
    output_bytes: 16 * MIB,
    processes: processCap(),
    idle_ms: 30_000,
    queue: 1000,
    async_queue: 100_000,
    cache_bytes: 64 * MIB,
    drain_ms: 30_000,
    code_bytes: 128 * MIB,
    code_files: 10_000,
    dependency_bytes: 1024 * MIB,
    install_ms: 600_000,
    install_script_ms: 900_000,
    nesting: 8,
  },
  http: { allowed_hosts: [], allowed_origins: [] },
  roles: {},
  access: {},
  audit: { retention_days: 365, max_refusals: 100_000 },
  secrets: { names: {}, cache_ms: 60_000, session_ms: DAY_MS },
  files: {
    max_bytes: 2 * GIB,
    caller_bytes: 8 * GIB,
    total_bytes: 20 * GIB,
    expire_hours: 48,
    scratch_bytes: GIB,
    data_bytes: GIB,
  },
  programs: { places: [], max_processes: 128, install_hosts: INSTALL_HOSTS },
  search: { enrich: false },
  mcp: { tools: 'auto' as const },
  call_log: { retention_days: 14, max_calls: 2_000_000, payloads: false },
  approvals: { expire_hours: 24, elicitation: false },
  triggers: { max_deliveries: 5, retry_delay_ms: 5000 },
  telemetry: { payloads: false, metrics_skills: 500 },
  alerts: { channels: [], check_every_ms: 15_000 },
};
