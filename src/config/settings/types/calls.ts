export interface CallSettings {
  call_log: { retention_days: number; max_calls: number; payloads: boolean };
  approvals: {
    expire_hours: number;
    /** Lets the person at an MCP client approve that client's own calls. */
    elicitation: boolean;
  };
  triggers: {
    /** The role under which events and schedules run a skill, unless it has a `trigger_role`. */
    role?: string;
    max_deliveries: number;
    retry_delay_ms: number;
  };
}

export const CALL_DEFAULTS: CallSettings = {
  call_log: { retention_days: 14, max_calls: 2_000_000, payloads: false },
  approvals: { expire_hours: 24, elicitation: false },
  triggers: { max_deliveries: 5, retry_delay_ms: 5000 },
};
