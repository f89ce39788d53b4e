export const CHANNEL_TYPES = ['webhook', 'slack', 'feishu', 'dingtalk', 'wecom'] as const;

export interface AlertChannel {
  type: (typeof CHANNEL_TYPES)[number];
  url: string;
  /** Signs each message. */
  secret?: string;
}

export interface AlertSettings {
  alerts: { channels: AlertChannel[]; check_every_ms: number };
}

export const ALERT_DEFAULTS: AlertSettings = { alerts: { channels: [], check_every_ms: 15_000 } };
