import { hash } from 'node:crypto';

/** Numbers from 0 to 1, the same ones for the same seed. */
export function seededRandom(seed) {
  let drawn = 0;
  return () => Number.parseInt(hash('sha256', `${seed}:${drawn++}`).slice(0, 8), 16) / 2 ** 32;
}
