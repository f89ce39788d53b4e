export interface AlertSettings {}

export const ALERT_DEFAULTS: AlertSettings = {};
