import { complete, toVersion } from '../../catalog/manifest/check-manifest.js';
import type { CheckedManifest, Surroundings } from '../../catalog/manifest/manifest-kind.js';
import { commonSchema } from '../../catalog/manifest/manifest-schema.js';
import { type Finding, isError, problemIn, quote } from '../../config/yaml/finding.js';
import type { YamlFile } from '../../config/yaml/read-yaml.js';
import { idFromName, isForeignName, withSuffix } from '../../core/id-from-name.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { MANIFEST, MANUAL } from '../../core/layout.js';
import { isText, readFrontmatter } from './read-manual.js';
import { splitManual } from './split-manual.js';

const INPUT_SCHEMA: JsonObject = {
  type: 'object',
  properties: {
    file: { type: 'string', description: 'One of the bundled files to read. Leave it out to get the instructions.' },
  },
};
/** Here they would be ignored, and the author would count on a safeguard that is not there. */
const SAFEGUARDS = ['auth_required', 'approval_required'];

/** The manifest of a folder that has only SKILL.md. Other clients add keys of their own, so unknown ones are free. */
export function checkInstructions(bytes: Uint8Array, { folderName, code }: Surroundings): CheckedManifest {
  const { head, text } = splitManual(bytes);
  if (head === undefined) return { lines: {}, problems: [problemIn(MANUAL, explainHeadless(text), 1)] };
  const yaml = readFrontmatter(head);
  const named = /^name: *["']?([\w-]+)["']? *$/m.exec(head)?.[1];
  if (!yaml.value) return { remains: { id: idFromName(named ?? '') }, lines: {}, problems: yaml.problems };

  const { description, tags, metadata, author } = yaml.value;
  const findings: Finding[] = [];
  const name = yaml.value.name == null ? '' : (yaml.sourceOf(['name']) ?? '').trim();
  const id = chooseId(name, folderName, findings);
  const foreign = isForeignName(name || folderName) && { foreignName: name || folderName };
  const version = chooseVersion(yaml, findings);
  if (!isText(description)) {
    const message = `"description" ${description ? 'must be text' : 'is missing'}.`;
    findings.push({ path: ['description'], message, fix: 'Say in quotes what the skill does and when to use it.' });
  }
  for (const key of SAFEGUARDS.filter((each) => yaml.value?.[each])) {
    const fix = 'Remove it, and limit who may read the skill with roles in skillyard.yaml.';
    findings.push({ path: [key], message: `"${key}" has no effect in ${MANUAL}.`, fix });
  }
  if (code) {
    const message = `With no ${MANIFEST}, ${code} is never run, and callers can read it.`;
    findings.push({ severity: 'warning', path: [], message, fix: `Add a ${MANIFEST} if it is the skill's code.` });
  }
  const problems = [...yaml.problems, ...findings.map((found) => problemIn(MANUAL, found, yaml.lineOf(found.path)))];
  const lines = { id: yaml.lineOf(['name']), description: yaml.lineOf(['description']) };
  if (problems.some(isError)) return { remains: { id, version }, ...foreign, lines, problems };

  const labels = isObject(metadata) ? metadata : undefined;
  const owner = [author, labels?.author].find(isText);
  const written = commonSchema.parse({
    id,
    // With nothing of the name in the id, people and search would otherwise never see it.
    ...(foreign && !idFromName(name) && !idFromName(folderName) && { name: foreign.foreignName }),
    description,
    tags: [tags ?? labels?.tags]
      .flat()
      .filter(isText)
      .flatMap((tag) => tag.split(','))
      .filter(isText),
    ...(labels && { metadata: labels }),
    ...(owner && { owner }),
    input_schema: INPUT_SCHEMA,
    side_effect: false,
  });
  return { manifest: { ...complete(written, version, []), kind: 'instructions' }, ...foreign, lines, problems };
}

function explainHeadless(text: string): Omit<Finding, 'path'> {
  if (text.includes('\0')) return { message: 'The file is not UTF-8 text.', fix: 'Save it as UTF-8.' };
  if (text.trimStart().startsWith('---')) {
    return { message: 'The frontmatter is never closed.', fix: 'End it with a line that has only "---".' };
  }
  const fix = 'Start the file with a "---" line, "name:" and "description:", and another "---" line.';
  return { message: 'The file has no frontmatter.', fix };
}

function chooseId(name: string, folderName: string, findings: Finding[]): string {
  const id = idFromName(name) ?? idFromName(folderName) ?? withSuffix('skill', name || folderName);
  const path = ['name'];
  const fix = "Write a name of lowercase letters, digits and hyphens, the same as the folder's.";
  if (id !== name) {
    const cause = name ? `${quote(name)} cannot be an id` : '"name" is missing';
    findings.push({ severity: 'warning', path, message: `${cause}, so the skill is called "${id}".`, fix });
  } else if (name !== folderName) {
    const message = `The name differs from the folder's, ${quote(folderName)}, which some other clients refuse.`;
    findings.push({ severity: 'warning', path, message, fix: `Rename the folder to ${id}.` });
  }
  return id;
}

function chooseVersion(yaml: YamlFile, findings: Finding[]): string {
  const path = yaml.value?.version == null ? ['metadata', 'version'] : ['version'];
  const typed = yaml.sourceOf(path);
  const version = typed ? toVersion(typed) : '0.0.0';
  if (version) return version;
  const message = `The version ${quote(typed ?? '')} is not semver, so it counts as 0.0.0.`;
  findings.push({ severity: 'warning', path, message, fix: 'Write three numbers, such as 1.0.0.' });
  return '0.0.0';
}
