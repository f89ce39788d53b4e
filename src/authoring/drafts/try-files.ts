import { join } from 'node:path';
import { formatProblem } from '../../core/problem.js';
import { inScratch } from '../packages/scratch.js';
import { writeFolder } from '../packages/write-folder.js';
import type { SkillFiles } from '../scaffold/add-skills.js';
import type { OpenRuntime } from '../testing/test-project.js';
import { testSkillFolder } from '../testing/test-skill.js';

const MAX_FAULTS = 20;
const FAULT_CHARS = 1000;

/** Checks and tests the files in a project of their own, which takes only this one's sandbox and limits. */
export function tryFiles(
  id: string,
  files: SkillFiles,
  projectDir: string,
  openRuntime: OpenRuntime,
): Promise<string[]> {
  return inScratch(async (scratch) => {
    const skillDir = join(scratch, id);
    writeFolder(skillDir, new Map(Object.entries(files)));
    const { ok, problems, cases } = await testSkillFolder({ skillDir, projectDir, strict: true, openRuntime });
    if (ok) return [];
    const faults = [
      ...problems.map(formatProblem),
      ...cases.filter(({ ok }) => !ok).map(({ name, message }) => `${name}: ${message ?? 'failed'}`),
    ];
    if (faults.length === 0) return ['The tests failed.'];
    return faults.slice(0, MAX_FAULTS).map((fault) => fault.slice(0, FAULT_CHARS));
  });
}
