import { type Finding, quote } from '../../config/yaml/finding.js';

export function checkFolderNames(folders: object = {}): Finding[] {
  return Object.keys(folders).flatMap((name) => {
    const path = ['filesystem', 'folders', name];
    if (name === 'data' || name === 'scratch') {
      const fix = `Choose another name, or write "${name}: true" right under "filesystem" for a folder that Skillyard makes.`;
      return { path, message: `The name "${name}" is taken in context.folders.`, fix };
    }
    if (/^[A-Za-z][\w-]{0,63}$/.test(name)) return [];
    const fix = 'Use letters, digits, "-" and "_", as in "docs". The path goes in skillyard.yaml.';
    return { path, message: `${quote(name)} cannot name a folder.`, fix };
  });
}
