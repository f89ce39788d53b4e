/** Side effects without a key that began or ended in the last moments, until the call log has them. */
export const effects: string[] = [
  `CREATE TABLE effect_batches (
    owner TEXT NOT NULL,
    number BIGINT NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (owner, number)
  )`,
];
