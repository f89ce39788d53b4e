import { isBuiltin } from 'node:module';
import { extname } from 'node:path';
import { isScript } from '../instructions/scripts.js';
import type { SkillFiles } from './skill-files.js';

/** Read from the text of scripts, so it misses names that they work out as they run. */
export interface Needs {
  programs: Set<string>;
  /** Top-level names, those of the standard library among them. */
  pythonModules: Set<string>;
  nodePackages: Set<string>;
}

const MAX_SCRIPT_BYTES = 512 * 1024;
const INTERPRETERS: Record<string, string> = {
  '.py': 'python',
  '.sh': 'bash',
  '.bash': 'bash',
  '.rb': 'ruby',
  '.pl': 'perl',
};
const SHEBANG = /^#! ?\S*\/(?:env +(?:-S +)?)?([a-z]+)/;

const PYTHON_TEXT = /"""[^]*?"""|'''[^]*?'''/g;
const PYTHON_IMPORT = /^([ \t]*)(?:from +(\w+)[\w.]* +import |import +(\w[\w., ]*))/gm;
const PYTHON_START =
  /(?:subprocess\.\w+\(\s{0,80}\[?|os\.system\(|\b(?:cmd|command) *= *\[)\s{0,80}f?["']([a-z][\w+-]+)["' ]/g;
const NODE_IMPORT =
  /(?:\brequire\(|\bimport\(|^import +|^(?:import |\})[^'"\n]{0,200}from +)["']((?:@[\w.-]+\/)?\w[\w.-]*)["'/]/gm;
const NODE_START =
  /(?<![\w$])(?:(?<!\.)exec|execSync|execFile|execFileSync|spawn|spawnSync)\(\s{0,80}["'`]([a-z][\w+-]+)["'` ]/g;

/** Here-documents, quotes, comments, arithmetic, arrays, tests and continued lines hold no commands of their own. */
const SHELL_TEXT =
  /<<-? *["']?(\w+)["']?[^]*?(?:^\s*\1$|$(?![^]))|\\[^]|"(?:[^"\\]|\\[^])*"|'[^']*'|(?<!\S)#.*|\(\([^\n]{0,200}?\)\)|=\([^)]{0,2000}\)|\[\[[^\n]{0,200}?\]\]/gm;
const SHELL_CASE = /^[ \t]*[\w*|.-]+\)/gm;
const SHELL_COMMAND =
  /(?:^|[;|]|&&|\$\()[ \t]*(?:(?:if|elif|then|else|do|while|until|exec|!) +)*(?:command -v +)?([a-z][\w+-]+)(?=[ \t;|)]|$)/gm;
const SHELL_FUNCTION = /^[ \t]*(?:function +([\w-]+)|([\w-]+) *\(\))/gm;
const SHELL_WORDS = new Set(
  `alias break builtin case cd command continue declare do done echo elif else esac eval exec exit export fi for function
   getopts hash if in let local mapfile popd pushd read readarray readonly return select set shift shopt source then time
   trap type typeset ulimit umask unset until wait while`.split(/\s+/),
);

export function needsOf(files: SkillFiles): Needs {
  const needs: Needs = { programs: new Set(), pythonModules: new Set(), nodePackages: new Set() };
  for (const [path, { size }] of files.bundle) {
    if (!isScript(path) || size > MAX_SCRIPT_BYTES) continue;
    const text = new TextDecoder().decode(files.read(path)).replaceAll('\r\n', '\n');
    const extension = extname(path).toLowerCase();
    const interpreter = INTERPRETERS[extension] ?? (extension ? 'node' : SHEBANG.exec(text)?.[1]);
    if (!interpreter) continue;
    needs.programs.add(interpreter);
    if (interpreter === 'python') readPython(text, needs);
    else if (interpreter === 'node') readNode(text, needs);
    else if (interpreter.endsWith('sh')) readShell(text, needs);
  }
  for (const path of files.bundle.keys())
    for (const part of path.split('/')) needs.pythonModules.delete(part.replace(/\.py$/, ''));
  return needs;
}

function readPython(text: string, { programs, pythonModules }: Needs): void {
  const code = text.replace(PYTHON_TEXT, '');
  // An indented import is mostly an optional one, unless the script tells its user to install something.
  const insists = text.includes('pip install');
  for (const [, indent, from, list = ''] of code.matchAll(PYTHON_IMPORT)) {
    if (indent && !insists) continue;
    for (const name of from ? [from] : list.split(',')) pythonModules.add(name.trim().split(/[. ]/)[0] as string);
  }
  pythonModules.delete('');
  for (const [, name = ''] of code.matchAll(PYTHON_START)) if (!SHELL_WORDS.has(name)) programs.add(name);
}

function readNode(text: string, { programs, nodePackages }: Needs): void {
  for (const [, name = ''] of text.matchAll(NODE_IMPORT)) if (!isBuiltin(name)) nodePackages.add(name);
  for (const [, name = ''] of text.matchAll(NODE_START)) if (!SHELL_WORDS.has(name)) programs.add(name);
}

function readShell(text: string, { programs }: Needs): void {
  const code = text.replace(SHELL_TEXT, '""').replace(SHELL_CASE, '');
  const functions = new Set(Array.from(code.matchAll(SHELL_FUNCTION), ([, named, bare]) => named ?? bare));
  for (const [, name = ''] of code.matchAll(SHELL_COMMAND))
    if (!SHELL_WORDS.has(name) && !functions.has(name)) programs.add(name);
}
