import type { SkillCode, Snapshot } from '../core/skill.js';

const EMPTY: Snapshot = { digest: 'none', sourceDigest: 'none', path: '', entry: '', pin: () => () => {} };

/** Stands for the code of a skill that has none: always ready, with nothing to build. */
export const NO_CODE: SkillCode = {
  ready: EMPTY,
  prepare: () => Promise.resolve(EMPTY),
  reportLoaded() {},
  reportFailed: () => false,
};
