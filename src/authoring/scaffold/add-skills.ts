import { lstatSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SkillError } from '../../core/errors.js';
import { MANIFEST, SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { formatProblem } from '../../core/problem.js';
import { checkManifest } from '../../kinds/kinds.js';
import { writeFolder } from '../packages/write-folder.js';
import { SKILL_SCHEMA, schemaLine } from './editor-schemas.js';
import { findSkills } from './project-skills.js';
import { readmeOf } from './readme.js';
import { TYPES_FILE, typesOf, usesTypes } from './skill-types.js';

/** Contents by path, relative to the skill's folder. */
export type SkillFiles = Record<string, string | Buffer>;

export interface AddedSkill {
  id: string;
  folder: string;
  files: string[];
}

/** Adds what follows from the manifest: the editor's schema line, a README and the types. */
export async function furnish(files: SkillFiles): Promise<SkillFiles> {
  const manifest = await manifestOf(files);
  return {
    ...files,
    [MANIFEST]: `${schemaLine(`../../${SKILL_SCHEMA}`)}${String(files[MANIFEST])}`,
    'README.md': readmeOf(manifest),
    ...(usesTypes(manifest, Object.keys(files)) && { [TYPES_FILE]: typesOf(manifest) }),
  };
}

/** Writes each skill to `skills/ID`, or none if an id or a folder is taken. A running server sees each appear whole. */
export async function addSkills(dir: string, skills: SkillFiles[]): Promise<AddedSkill[]> {
  const existing = await findSkills(dir);
  const planned = [];
  for (const files of skills) {
    const { id } = await manifestOf(files);
    const folder = `${SKILLS}/${id}`;
    const rival = existing.find((skill) => skill.id === id)?.folder;
    if (rival || lstatSync(join(dir, folder), { throwIfNoEntry: false })) {
      const clash = rival ? `There is already a skill "${id}", in ${rival}` : `${folder} already exists`;
      throw new SkillError('INVALID_INPUT', `${clash}. Nothing was written; choose another id.`);
    }
    planned.push({ id, folder, files });
  }
  mkdirSync(join(dir, SKILLS), { recursive: true });
  for (const { folder, files } of planned) placeFolder(join(dir, folder), files);
  return planned.map(({ files, ...place }) => ({ ...place, files: Object.keys(files).sort() }));
}

/** A rename never replaces a folder that holds anything. */
export function placeFolder(folder: string, files: SkillFiles): void {
  const staging = mkdtempSync(join(dirname(folder), '.new-'));
  try {
    writeFolder(join(staging, 'skill'), new Map(Object.entries(files)));
    renameSync(join(staging, 'skill'), folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

async function manifestOf(files: SkillFiles): Promise<Manifest> {
  const { manifest, problems } = await checkManifest(Buffer.from(files[MANIFEST] ?? ''));
  if (manifest) return manifest;
  throw new SkillError('INVALID_INPUT', `The manifest is not valid. ${problems.map(formatProblem).join(' ')}`);
}
