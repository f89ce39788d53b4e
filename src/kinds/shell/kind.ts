import type { Kind } from '../kind.js';
import type { ShellSection } from './check-shell.js';

declare module '../../core/manifest.js' {
  interface KindSections {
    shell?: ShellSection;
  }
}

/** Runs the caller's commands in bash, in a workspace that lasts. */
export const shell: Kind<'shell'> = {
  name: 'shell',
  traits: { callerCode: true, runsCommands: true, takesSecrets: true, usesNetwork: true },
  yaml: {
    key: 'shell',
    ignores: ['input_schema', 'output_schema', 'config_schema'],
    loadSchema: async () => (await import('./check-shell.js')).shellSchema,
    check: async (...args) => (await import('./check-shell.js')).checkShell(...args),
  },
  checkNeeds: async (...args) => (await import('./check-needs.js')).checkNeeds(...args),
  rights: {
    shell: { review: ['shell', ({ shell: section }) => (section ? describe(section) : [])], process: false },
  },
  tidy: async (shells, { folders }) => (await import('./expiry.js')).expireWorkspaces(shells, folders.data),
  loadRunner: async (context) => new (await import('./shell-runner.js')).ShellRunner(context),
};

function describe({ skills, pip, npm }: ShellSection): string[] {
  return [
    'any command',
    ...skills.map((rule) => `the files of ${rule}`),
    ...pip.map((name) => `pip ${name}`),
    ...npm.map((name) => `npm ${name}`),
  ];
}
