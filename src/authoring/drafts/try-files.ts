import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatProblem } from '../../skill/problem.js';
import { type SkillFiles, writeFiles } from '../scaffold/add-skills.js';
import { testSkillFolder } from '../testing/test-skill.js';

export type OpenRuntime = Parameters<typeof testSkillFolder>[0]['openRuntime'];

const MAX_FAULTS = 20;
const FAULT_CHARS = 1000;

/** Checks and tests the files apart from the project, so that its secrets, settings and skills are out of reach. */
export async function tryFiles(id: string, files: SkillFiles, openRuntime: OpenRuntime): Promise<string[]> {
  const scratch = mkdtempSync(join(tmpdir(), 'skillyard-draft-'));
  try {
    const skillDir = join(scratch, id);
    writeFiles(skillDir, files);
    const { ok, problems, cases } = await testSkillFolder({ skillDir, strict: true, openRuntime });
    if (ok) return [];
    const faults = [
      ...problems.map(formatProblem),
      ...cases.filter(({ ok }) => !ok).map(({ name, message }) => `${name}: ${message ?? 'failed'}`),
    ];
    if (faults.length === 0) return ['The tests failed.'];
    return faults.slice(0, MAX_FAULTS).map((fault) => fault.slice(0, FAULT_CHARS));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
