export interface TelemetrySettings {}

export const TELEMETRY_DEFAULTS: TelemetrySettings = {};
