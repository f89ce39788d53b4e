import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { databasePath } from '../../src/store/open-database.js';
import { makeProject } from '../support/project.js';
import { upgradeSuite } from './upgrade-suite.js';

upgradeSuite((files, statements) => {
  const dir = makeProject(files);
  mkdirSync(join(dir, '.skillyard'), { recursive: true });
  const db = new DatabaseSync(databasePath(join(dir, '.skillyard')));
  db.exec(`BEGIN; ${statements.join(';')}; COMMIT`);
  db.close();
  return dir;
});
