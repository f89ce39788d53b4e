import type { Kind } from '../kind.js';

export interface ScriptSection {
  /** Rules as in roles. A script calls only skills that one of them matches. */
  skills: string[];
  max_calls: number;
}

declare module '../../core/manifest.js' {
  interface KindSections {
    script?: ScriptSection;
  }
}

/** Runs a script that the caller wrote, which calls other skills. */
export const script: Kind<'script'> = {
  name: 'script',
  traits: { callerCode: true, resumable: true },
  yaml: {
    key: 'script',
    ignores: ['input_schema', 'output_schema'],
    loadSchema: async () => (await import('./check-script.js')).scriptSchema,
    check: async (manifest, written) => (await import('./check-script.js')).checkScript(manifest, written),
  },
  rights: { script: { review: ['script_skills', (manifest) => manifest.script?.skills ?? []], process: false } },
  loadRunner: async (context) => new (await import('./run/script-runner.js')).ScriptRunner(context),
};
