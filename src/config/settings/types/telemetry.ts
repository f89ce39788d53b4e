export interface TelemetrySettings {
  telemetry: {
    /** Puts arguments, results and error messages in spans, masked. */
    payloads: boolean;
    /** May read `/metrics`, as admins may. */
    metrics_role?: string;
    /** How many skills get series of their own. */
    metrics_skills: number;
  };
}

export const TELEMETRY_DEFAULTS: TelemetrySettings = { telemetry: { payloads: false, metrics_skills: 500 } };
