// The page of the keys of skillyard.yaml, and of the environment variables.
import { settingsSchemaWith } from '../../dist/config/settings/check-settings.js';
import { loadSections } from '../../dist/runtime/project-settings.js';
import { isTopLevel, keySection, keysOf, undescribedKeys } from './keys.js';
import { code, linkTo, page, table } from './markdown.js';
import { unlistedVariables, VARIABLES } from './variables.js';

export async function settingsPage() {
  const keys = keysOf(settingsSchemaWith(await loadSections()));
  const text = page('Settings reference: skillyard.yaml', "the settings' schemas", [
    "`skillyard.yaml` lies beside `skills/` and holds the operator's choices. The file and every top-level key in it are " +
      'optional, and a key that is marked as required is needed only where its parent is written. An unknown key is an error, ' +
      'except for a top-level key that starts with `x-`. In the names below, `[]` stands for each item of a list, and `*` for a ' +
      'name that you choose.',
    '`${NAME}` in a value reads that variable from the environment. Skillyard also reads ' +
      '[some variables](#environment-variables) by itself.',
    table(
      ['Key', 'Subject'],
      keys.filter(isTopLevel).map(({ path, node }) => [linkTo(path), node.description?.split(/(?<=\.) /)[0]]),
    ),
    keys.map((key) => keySection(key)),
    '## Environment variables',
    Object.entries(VARIABLES).map(([heading, variables]) => [
      `### ${heading}`,
      table(
        ['Variable', 'Meaning'],
        Object.entries(variables).map(([name, meaning]) => [code(name), meaning]),
      ),
    ]),
  ]);
  return { text, undescribed: [...undescribedKeys(keys), ...unlistedVariables()] };
}
