// The page of the keys of skill.yaml.
import { ignoredKeys } from '../../dist/catalog/manifest/check-kind.js';
import { keysOf as keysOfKind } from '../../dist/catalog/manifest/manifest-kind.js';
import { describedManifestSchema } from '../../dist/catalog/manifest/manifest-schema.js';
import { KINDS } from '../../dist/kinds/kinds.js';
import { isTopLevel, keySection, keysOf, undescribedKeys } from './keys.js';
import { code, linkTo, listed, page, table } from './markdown.js';

const kinds = KINDS.filter(({ yaml }) => yaml);

export async function manifestPage() {
  const keys = keysOf(await describedManifestSchema(KINDS));
  const common = keys.filter((key) => isTopLevel(key) && !ownerOf(key.path));
  const text = page('Manifest reference: skill.yaml', "the manifest's schema", [
    'Each skill has a `skill.yaml` in its folder, unless a `SKILL.md` alone makes it an instruction skill. An unknown key is an ' +
      'error, except for a top-level key that starts with `x-`. In the names below, `[]` stands for each item of a list, and `*` ' +
      'for a name that you choose. A nested key that is marked as required is needed only where its parent is written.',
    'One key decides the kind of a skill. A manifest with none of these keys is of the kind `code`. A key that the ' +
      "skill's kind does not take gets a warning, and grants nothing.",
    table(
      ['Kind', 'Its own keys', 'Keys that it does not take'],
      kinds.map((kind) => [
        code(kind.name),
        links(keysOfKind(kind)),
        links(common.map(({ path }) => path).filter((path) => ignoredKeys(kind).includes(path))),
      ]),
    ),
    `The keys that kinds share are ${links(common.map(({ path }) => path))}.`,
    keys.map((key) => keySection(key, isTopLevel(key) ? [`Kinds: ${takersOf(key.path)}`] : [])),
  ]);
  return { text, undescribed: undescribedKeys(keys) };
}

const links = (paths) => paths.map((path) => linkTo(path)).join(', ');
const ownerOf = (path) => kinds.find((kind) => keysOfKind(kind).includes(path));

function takersOf(path) {
  const owner = ownerOf(path);
  const takers = owner ? [owner] : kinds.filter((kind) => !ignoredKeys(kind).includes(path));
  return takers.length === kinds.length ? 'all' : listed(takers.map(({ name }) => code(name)));
}
