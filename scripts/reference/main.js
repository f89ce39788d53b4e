// Writes docs/reference/ from the built source.
import { writeFileSync } from 'node:fs';
import { referencePages } from './pages.js';

for (const [path, { text, undescribed }] of Object.entries(await referencePages())) {
  writeFileSync(new URL(`../../${path}`, import.meta.url), text);
  for (const name of undescribed) console.error(`${path}: ${name} has no description.`);
  if (undescribed.length > 0) process.exitCode = 1;
}
