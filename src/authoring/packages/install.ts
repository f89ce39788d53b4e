import { existsSync, realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { Files } from '../../build/source.js';
import { quote } from '../../config/yaml/finding.js';
import { invalidInput, SkillError } from '../../core/errors.js';
import { MAX_DEPTH, MAX_SKILL_DEPTH, SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { formatProblem } from '../../core/problem.js';
import { kindOf } from '../../kinds/kinds.js';
import { isMarker, nameCollection } from './collection.js';
import { examine, type PackagedSkill } from './examine.js';
import { identify } from './identify.js';
import { type Change, guardOwnWork, inspect } from './installed.js';
import { librariesOf, notCarriedBy } from './libraries.js';
import { isInstallFolder, type Lock, readLock, type Source } from './lockfile.js';
import { diffValues } from './permissions.js';
import { isWithin, type PresentSkill } from './present-skills.js';
import { chooseNames, withNames } from './rename-skills.js';
import { diffFiles, type Review, reviewSkill } from './review.js';
import { describeSource, type Fetched, fetchSource, type InstallTarget, type SourceRequest } from './sources.js';

export interface InstallRequest extends SourceRequest {
  /** A folder under skills/. */
  as?: string | undefined;
  /** The key that must have signed it, or `none`. */
  signer?: string | undefined;
  force?: boolean | undefined;
}

export interface InstallPlan {
  review: Review;
  /** To `apply` once the person agrees. It holds the very bytes that were reviewed. */
  change: Change;
  /** The lockfile and the folder have these files already. */
  unchanged: boolean;
}

const MAX_NAMED = 8;

/** Fetches and checks a package, and writes nothing in the project. */
export async function planInstall(
  project: InstallTarget,
  request: InstallRequest,
  present: PresentSkill[],
): Promise<InstallPlan> {
  const { dir, limits } = project;
  const lock = readLock(dir);
  const fetched = await fetchSource(request, project);
  const { signer, source } = fetched;
  const isCollection = source.type !== 'market' && ![...fetched.files.keys()].some(isMarker);
  const broken = new Set<string>();
  const read = (some: Files, folderName: string): Promise<PackagedSkill[]> =>
    examine(some, folderName, limits, isCollection ? (problem) => broken.add(formatProblem(problem)) : undefined);
  const collection = isCollection ? nameCollection(source, fetched.name, lock) : undefined;
  let skills = await read(fetched.files, collection ?? fetched.name);
  if (collection && skills.length === 0)
    throw invalidInput(
      [
        `There is no skill that loads in ${describeSource(source)}.`,
        ...broken,
        describeSkipped(fetched.skipped ?? []) || [],
      ]
        .flat()
        .join('\n'),
    );
  const { name, version, roots } = collection
    ? { name: collection, version: undefined, roots: skills.map(({ prefix }) => prefix) }
    : identify(skills);
  if (source.type === 'market' && (name !== source.skill || version !== source.version))
    throw invalidInput(
      `${source.url} sent ${name}@${version} for ${source.skill}@${source.version}. Tell its operator.`,
    );
  const folder = chooseFolder(lock, name, version, request.as);
  const expected = lock.packages[folder];
  const inUse = new Set(present.filter((one) => !isWithin(one.folder, folder)).map(({ id }) => id));
  const names = collection ? chooseNames(collection, skills, inUse, expected?.names) : {};
  const renames = Object.entries(names).map(
    ([path, id]) => `${quote(path)} is given the name "${id}", since its own is in use.`,
  );
  const { files, digest } = withNames(fetched, names);
  // A SKILL.md with no name takes its folder's.
  if (
    collection
      ? renames.length > 0 || basename(folder) !== collection
      : skills[0] && kindOf(skills[0].manifest).traits.manualOnly
  )
    skills = await read(files, basename(folder));
  const brokenNotes = Array.from(broken, (line) => `This will not load: ${line.replace(/\s+/g, ' ')}`);

  const ids = new Set(skills.map(({ manifest }) => manifest.id));
  const namesakes = present.filter(({ id }) => ids.has(id));
  const earlierSigner = checkSigner(fetched, request.signer, signersOf(lock, name, [{ folder }, ...namesakes]));
  checkApart(dir, source, folder);
  checkNeighbours(lock, folder, skills, present, request.as !== undefined);
  const state = inspect(project, folder, expected);
  const inPlace = state.digest === digest;
  const force = request.force ?? false;
  if (!inPlace) guardOwnWork(folder, state, force);

  const replaced = present.filter((one) => isWithin(one.folder, folder));
  // Read as the new files were, so that only what the author wrote is compared.
  const before = state.files ? await read(state.files, basename(folder)).catch(() => []) : [];
  const earlierOf = (id: string): Manifest | undefined =>
    (before.find((one) => one.manifest.id === id) ?? namesakes.findLast((one) => one.id === id))?.manifest;
  const granted = new Set(replaced.flatMap((one) => (ids.has(one.id) ? one.granted : [])));
  const notCarried = notCarriedBy(files, skills).join(', ');
  const notes = [
    ...renames,
    ...brokenNotes,
    describeSkipped(fetched.skipped ?? []),
    notCarried !== '' && `It will fetch ${notCarried} from your registry when it is first needed.`,
    granted.size > 0 && `The new code gets ${[...granted].join(', ')} at once, unless its hosts or dependencies widen.`,
    state.ownWork && !inPlace && `${folder} ${state.ownWork}, and will be moved to ${SKILLS}/.replaced/.`,
    ...namesakes
      .filter((one) => !replaced.includes(one))
      .map((one) =>
        skills.some(({ manifest }) => manifest.id === one.id && manifest.version === one.version)
          ? `${one.folder} is called "${one.id}" too, so either may get a longer id. "skillyard list" will show both.`
          : `${one.id}@${one.version} stays in ${one.folder}; "skillyard promote" chooses between them.`,
      ),
  ];
  return {
    review: {
      name,
      folder,
      source: describeSource(source),
      digest,
      signer,
      earlier_signer: earlierSigner,
      skills: skills.map(({ manifest }) => reviewSkill(earlierOf(manifest.id), manifest)),
      removed_skills: replaced.map(({ id }) => id).filter((id) => !ids.has(id)),
      libraries: diffValues('libraries', librariesOf(state.files ?? new Map(), roots), librariesOf(files, roots)),
      files: state.files && diffFiles(state.files, files),
      notes: notes.filter((note) => typeof note === 'string'),
    },
    change: {
      folder,
      expected,
      force,
      next: {
        entry: { name, version, digest, signer, source, ...(renames.length > 0 && { names }) },
        files: inPlace ? undefined : files,
      },
    },
    unchanged:
      inPlace &&
      expected?.digest === digest &&
      expected.signer === signer &&
      describeSource(expected.source) === describeSource(source),
  };
}

function describeSkipped(paths: string[]): string | false {
  const named = paths.slice(0, MAX_NAMED).map((path) => quote(path));
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '';
  const kinds = 'links, submodules, Git LFS files, and skills in a dot-folder of another';
  return paths.length > 0 && `These are left out (${kinds}): ${named.join(', ')}${more}.`;
}

function chooseFolder(lock: Lock, name: string, version: string | undefined, as: string | undefined): string {
  const earlier = as === undefined ? Object.entries(lock.packages).filter(([, entry]) => entry.name === name) : [];
  const [known] = (earlier.length > 1 ? earlier.find(([, entry]) => entry.version === version) : earlier[0]) ?? [];
  if (known !== undefined) return known;
  if (earlier.length > 0) {
    const folders = earlier.map(([one]) => one).join(' and ');
    throw invalidInput(`"${name}" is installed in ${folders}. Name the folder for this one with --as.`);
  }
  const folder = `${SKILLS}/${(as ?? name).replace(/^(\.\/)?skills\/|\/$/g, '')}`;
  if (isInstallFolder(folder)) return folder;
  throw invalidInput(`${quote(as ?? name)} is not a folder in which skills are found. Name another with --as.`);
}

/** Otherwise an update or a removal would delete the only copy. */
function checkApart(dir: string, source: Source, folder: string): void {
  const target = join(dir, folder);
  if (source.type === 'git' || source.type === 'market' || !existsSync(target)) return;
  if (isWithin(realpathSync(resolve(dir, source.path)), realpathSync(target))) {
    throw invalidInput(`The source is in ${folder} already. Install from a copy that is kept elsewhere.`);
  }
}

/** Those of what it replaces, and of every package that shares its name or one of its ids. */
function signersOf(lock: Lock, name: string, related: { folder: string }[]): string[] {
  return Object.entries(lock.packages).flatMap(([folder, entry]) =>
    entry.signer && (entry.name === name || related.some((one) => isWithin(one.folder, folder))) ? [entry.signer] : [],
  );
}

/** Returns the earlier signer to show. */
function checkSigner({ signer }: Fetched, demanded: string | undefined, earlier: string[]): string | undefined {
  const now = signer ? `signed by ${signer}` : 'not signed';
  if (demanded !== undefined && demanded.trim() !== (signer ?? 'none')) {
    throw new SkillError('FORBIDDEN', `The package is ${now}, which is not what --signer asks for.`);
  }
  const other = earlier.find((one) => one !== signer);
  if (other === undefined || demanded !== undefined) return other ?? earlier[0];
  throw new SkillError(
    'FORBIDDEN',
    `The installed version was signed by ${other}, and this one is ${now}. Ask its author why. If that is right, add --signer ${signer ?? 'none'}`,
  );
}

function checkNeighbours(
  lock: Lock,
  folder: string,
  skills: PackagedSkill[],
  present: PresentSkill[],
  mayShareNames: boolean,
): void {
  const occupied = [...Object.keys(lock.packages), ...present.map((one) => one.folder)];
  const outer = occupied.find((other) => other !== folder && isWithin(folder, other));
  if (outer) throw invalidInput(`${folder} would lie inside ${outer}. Name another folder with --as.`);
  const inner = occupied.find((other) => isWithin(other, folder));
  if (inner && !occupied.includes(folder))
    throw invalidInput(`${folder} holds other skills, such as ${inner}. Name another folder with --as.`);
  for (const { prefix, manifest } of skills) {
    const { manualOnly } = kindOf(manifest).traits;
    const nested = skills.some((other) => other.prefix !== prefix && prefix.startsWith(other.prefix));
    const limit = nested && !manualOnly ? MAX_DEPTH : MAX_SKILL_DEPTH;
    if (`${folder}/${prefix}`.split('/').length - 2 > limit) {
      throw invalidInput(
        `"${manifest.id}" would lie more than ${limit} folders below ${SKILLS}/. Name a shallower folder with --as.`,
      );
    }
    const twin = present.find(
      (one) => one.id === manifest.id && one.version === manifest.version && !isWithin(one.folder, folder),
    );
    // The catalog gives a SKILL.md skill another id.
    if (twin && !(manualOnly && mayShareNames)) {
      throw invalidInput(
        `${twin.id}@${twin.version} is already in ${twin.folder}, and two skills cannot share an id. Remove that one, or replace it with --as ${twin.folder}.${manualOnly ? ' To keep both, name a new folder with --as.' : ''}`,
      );
    }
  }
}
