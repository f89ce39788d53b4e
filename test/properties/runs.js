/** Options for `fc.assert`. `PROPERTY_SCALE=50` makes a long run of it, and `PROPERTY_SEED` another one. */
export function runs(count) {
  const { PROPERTY_SCALE = 1, PROPERTY_SEED = 20261231 } = process.env;
  return { seed: Number(PROPERTY_SEED), numRuns: count * Number(PROPERTY_SCALE) };
}
