import { dependenciesOf, PACKAGE, packageFileOf } from '../../build/package-file.js';
import { REQUIREMENTS, readRequirements } from '../../build/requirements.js';
import type { Files } from '../../build/source.js';
import { formatPackage } from '../../core/mcp-tool.js';
import type { PackagedSkill } from './examine.js';

/** The outside code that these folders ask for by name. */
export function librariesOf(files: Files, roots: string[]): string[] {
  const fromNpm = fromEach(roots, (root) =>
    dependenciesOf(packageFileOf(files, root + PACKAGE)).map(([name, range]) => `${name}@${String(range)}`),
  );
  return [...fromNpm, ...requirementsOf(files, roots)];
}

/** What a package leaves to the registries of whoever installs it: wheels, which suit one Python, and MCP servers. */
export function notCarriedBy(files: Files, skills: PackagedSkill[]): string[] {
  const servers = skills.flatMap(({ manifest: { mcp } }) =>
    mcp?.server.registry ? [formatPackage(mcp.server), ...(mcp.server.with ?? [])] : [],
  );
  const roots = skills.map(({ prefix }) => prefix);
  return [...new Set([...requirementsOf(files, roots), ...servers])];
}

function requirementsOf(files: Files, roots: string[]): string[] {
  const requirements = fromEach(roots, (root) => readRequirements(files.get(root + REQUIREMENTS)));
  return requirements.map((requirement) => requirement.replace(/ --hash=.*/, ''));
}

function fromEach(roots: string[], read: (root: string) => string[]): string[] {
  return roots.flatMap((root) => {
    try {
      return read(root);
    } catch {
      // Only a file that is being replaced, or that no code uses, gets here broken.
      return [];
    }
  });
}
