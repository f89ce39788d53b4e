import { problemIn } from '../../config/yaml/finding.js';
import { MANIFEST, MANUAL } from '../../core/layout.js';
import type { SkillFolder } from '../discover.js';
import type { ReadManifest } from './manifest-reader.js';

/** A folder that loses its manifest would be served as instructions, to callers whom that manifest kept out. */
export class LostSafeguards {
  /** By folder, the keys of its last good manifest that limit access. Roles deny by group and tag. */
  readonly #keys = new Map<string, string[]>();

  /** Gives `read`, or a refusal in its place. */
  check({ folder, children }: SkillFolder, read: ReadManifest): ReadManifest {
    const { manifest } = read;
    if (!manifest) return read;
    if (children.some(({ name }) => name === MANIFEST)) {
      const { auth_required, approval_required, group, tags } = manifest;
      const limits = Object.entries({ auth_required, approval_required, group, tags: tags.length > 0 });
      const keys = limits.flatMap(([key, set]) => (set ? [key] : []));
      if (keys.length > 0) this.#keys.set(folder, keys);
      else this.#keys.delete(folder);
      return read;
    }
    const lost = this.#keys.get(folder);
    if (!lost) return read;
    const message = `${MANIFEST} is gone, and with it ${lost.join(', ')}, so this is not served.`;
    const fix = `Put ${MANIFEST} back. To serve ${MANUAL} alone, restart Skillyard.`;
    return { lines: {}, problems: [problemIn(MANUAL, { message, fix })] };
  }
}
