/** Each call's verdict, and the failure that a fallback answered. `storedVerdict` judges the rows that lack them. */
export const verdicts: string[] = [
  'ALTER TABLE calls ADD COLUMN verdict TEXT',
  'ALTER TABLE calls ADD COLUMN cause_code TEXT',
  'ALTER TABLE calls ADD COLUMN cause_fault TEXT',
];
