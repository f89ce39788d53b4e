import { readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** Linux gives up on a path after this many links. */
const MAX_LINKS = 40;

export interface Resolved {
  /** Where the path leads. Its end need not exist. */
  real: string;
  /** The real place of each link on the way. Whoever can replace one of them chooses where the path leads. */
  links: string[];
}

export function resolveLinks(path: string, links: string[] = []): Resolved {
  if (dirname(path) === path) return { real: path, links };
  const place = join(resolveLinks(dirname(path), links).real, basename(path));
  const target = attempt(() => readlinkSync(place));
  // The system spells a name as it is stored, where letter case does not count.
  if (target === undefined) return { real: attempt(() => realpathSync.native(place)) ?? place, links };
  if (links.push(place) > MAX_LINKS) return { real: place, links };
  // Not `join`, which would cancel a link against the `..` after it.
  return resolveLinks(isAbsolute(target) ? target : dirname(place) + sep + target, links);
}

export function isInside(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Compares real paths by where they lie on disk, since a container may mount one folder under two names. */
export class Mounts {
  /** The latest first, since it covers the earlier ones. */
  readonly #mounts: { point: string; source: string }[];

  constructor(table = attempt(() => readFileSync('/proc/self/mountinfo', 'utf8')) ?? '') {
    const rows = table.split('\n').filter(Boolean).reverse();
    this.#mounts = rows.map((row) => {
      const [, , device = '', root = '', point = ''] = row.split(' ').map(unescapeOctal);
      return { point, source: resolve('/', device, `.${root}`) };
    });
    this.#mounts.sort((a, b) => b.point.length - a.point.length);
  }

  /** Whether `path` can be reached beneath `folder`, or is that folder. */
  holds(folder: string, path: string): boolean {
    if (isInside(path, folder)) return true;
    const wanted = this.#sourceOf(path);
    const beneath = this.#mounts.filter(({ point }) => isInside(point, folder)).map(({ source }) => source);
    return wanted !== undefined && [this.#sourceOf(folder), ...beneath].some((each) => each && isInside(wanted, each));
  }

  #sourceOf(path: string): string | undefined {
    const mount = this.#mounts.find(({ point }) => isInside(path, point));
    return mount && join(mount.source, relative(mount.point, path));
  }
}

function unescapeOctal(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8)));
}

function attempt(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
