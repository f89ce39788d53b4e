/** The hosts that a skill's secret is sealed to. It holds for every version, so no new grant can lose it. */
export const seals: string[] = [
  'CREATE TABLE secret_seals (skill TEXT NOT NULL, name TEXT NOT NULL, hosts TEXT NOT NULL, PRIMARY KEY (skill, name))',
];
