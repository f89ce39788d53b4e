import type { Kind } from '../kind.js';

/** Runs the JavaScript, TypeScript or Python in the skill's folder. */
export const code: Kind = {
  name: 'code',
  traits: { sandboxed: true, ownCode: true, takesSecrets: true, usesNetwork: true, retried: true },
  yaml: {
    key: 'entry',
    isDefault: true,
    check: async (manifest, _written, context) => (await import('./check-code.js')).checkCode(manifest, context),
  },
  rights: {},
  loadRunner: ({ sandbox }) => Promise.resolve({ run: sandbox.run.bind(sandbox) }),
};
