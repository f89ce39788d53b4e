import { commandsPage } from './commands.js';
import { errorsPage } from './errors.js';
import { manifestPage } from './manifest.js';
import { routesPage } from './routes.js';
import { settingsPage } from './settings.js';

/** By path: the page's text, and the names of the things on it that have no description. */
export async function referencePages() {
  return {
    'docs/reference/manifest.md': await manifestPage(),
    'docs/reference/settings.md': await settingsPage(),
    'docs/reference/commands.md': commandsPage(),
    'docs/reference/routes.md': routesPage(),
    'docs/reference/errors.md': errorsPage(),
  };
}
