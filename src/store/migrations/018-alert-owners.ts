/** An alert channel is claimed under a lease, so every channel with waiting alerts needs a row. */
export const alertOwners: string[] = [
  'ALTER TABLE alert_channels ADD COLUMN owner TEXT',
  `INSERT INTO alert_channels (channel, next_at, failures) SELECT DISTINCT channel, 0, 0 FROM alert_queue
    WHERE channel NOT IN (SELECT channel FROM alert_channels)`,
];
