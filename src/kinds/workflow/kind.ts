import { NO_RIGHTS } from '../key-rights.js';
import type { Kind } from '../kind.js';
import type { Workflow } from './workflow.js';

declare module '../../core/manifest.js' {
  interface KindSections {
    workflow?: Workflow;
  }
}

/** Calls other skills, in the steps that the manifest lists. */
export const workflow: Kind<'workflow'> = {
  name: 'steps',
  traits: { resumable: true, inheritsEffects: true },
  yaml: {
    key: 'steps',
    otherKeys: { output: 'To describe what the skill returns, write "output_schema".' },
    describeKeys: async () => (await import('./steps-schema.js')).workflowKeys,
    async check(_manifest, { steps, output, side_effect }, context) {
      const { findings, ...read } = (await import('./check/read-workflow.js')).readWorkflow({ steps, output });
      context.findings.push(...findings);
      if (read.workflow) (await import('./check/keep-typed.js')).keepTyped(read.workflow, context.yaml);
      // The catalog turns this to true once it has seen a step with effects.
      return { ...read, side_effect: side_effect === true };
    },
  },
  steps: {
    list: (manifest) =>
      (manifest.workflow?.steps ?? []).flatMap(({ id, skill, compensate }) => [
        { label: id, skill },
        ...(compensate ? [{ label: `${id}.compensate`, skill: compensate.skill }] : []),
      ]),
    loadCheck: async () => (await import('./check/check-workflow.js')).checkWorkflow,
  },
  // The skills of its steps are reviewed as its `dependencies`.
  rights: { workflow: NO_RIGHTS },
  loadRunner: async (context) => new (await import('./run/workflow-runs.js')).WorkflowRuns(context, context.services()),
};
