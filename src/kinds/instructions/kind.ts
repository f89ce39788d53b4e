import type { Kind } from '../kind.js';

/** Gives the text of a SKILL.md and the files beside it. */
export const instructions: Kind = {
  name: 'instructions',
  traits: { manualOnly: true, instant: true },
  checkManual: async (...args) => (await import('./check-instructions.js')).checkInstructions(...args),
  checkNeeds: async (...args) => (await import('../shell/check-needs.js')).checkNeeds(...args),
  rights: {},
  loadRunner: async (context) => (await import('./instructions-runner.js')).createInstructionsRunner(context),
};
