import { accessSync, constants, mkdirSync } from 'node:fs';
import { Subjects } from '../authoring/testing/subjects.js';
import { grantFolders } from '../catalog/grant-folders.js';
import { messageOf } from '../core/errors.js';
import type { Manifest } from '../core/manifest.js';
import { requireDataRoot } from '../sandbox/folders/data-store.js';
import { openFolder } from '../sandbox/folders/granted-folders.js';
import type { Project } from '../sandbox/folders/protected-paths.js';
import { findProgram } from '../sandbox/programs/find-program.js';
import { programSettings } from '../sandbox/programs/program-settings.js';
import type { Finding } from './doctor.js';

/** Tries the programs, folders and data that the project's skills ask of this machine. */
export async function diagnoseSkills(project: Project, clustered: boolean): Promise<Finding[]> {
  const { found } = await new Subjects(project.dir, project.settings()).all();
  const manifests = found.flatMap(({ read }) => read.manifest ?? []);
  const access = programSettings(project.settings(), project.dir);
  const programs = new Set(manifests.flatMap((manifest) => manifest.programs ?? []));
  const findings = [
    ...[...programs].map((name) => attempt('program', () => findProgram(name, access))),
    ...manifests.flatMap((manifest) => diagnoseFolders(project, manifest)),
  ];
  if (!manifests.some(({ filesystem }) => filesystem.data)) return findings;
  const data = attempt('data', () => {
    const root = requireDataRoot(project, clustered);
    mkdirSync(root, { recursive: true, mode: 0o700 });
    accessSync(root, constants.W_OK);
    return `${root}, writable`;
  });
  return [...findings, data];
}

function diagnoseFolders(project: Project, manifest: Manifest): Finding[] {
  const { folders = {}, findings } = grantFolders(manifest, project.settings().skills[manifest.id]?.folders);
  return [
    ...findings.map(({ message, fix = '' }) => ({ name: 'folder', ok: false, detail: message, fix })),
    ...Object.entries(folders).map(([name, folder]) =>
      attempt('folder', () => `is ${openFolder(project, folder)}, to ${folder.access}`, `"${name}" of ${manifest.id} `),
    ),
  ];
}

function attempt(name: string, work: () => string, subject = ''): Finding {
  try {
    return { name, ok: true, detail: subject + work() };
  } catch (error) {
    return { name, ok: false, detail: subject + messageOf(error) };
  }
}
