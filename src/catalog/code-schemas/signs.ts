import type { Files } from '../../build/source.js';
import { readBounded } from '../../config/read-bounded.js';
import { DEFAULT_ENTRIES } from '../../core/layout.js';
import type { SkillFolder } from '../discover.js';
import type { ReadManifest } from '../manifest/manifest-reader.js';

// Whether code may export a schema, told from its text so that other skills need no process to be listed.
// A false sign costs one process. A missed schema is caught when the skill loads, and never ignored.
// Repetitions are bounded, since the text may come from a stranger's package.

const MAX_ENTRY_BYTES = 1024 * 1024;
const SCRIPT = /\.[cm]?[jt]s$/;
const TEST = /(^|\/)(tests?\/|test_)|[._](test|spec)\.\w+$/;
const COMMENT_LINES = /^[ \t]*(\/\/|\/?\*|#).*$/gm;

const NAMES_SCHEMA = /(in|out)put(Schema|_schema)/;
const JS_EXPORTS =
  /\bexport\s+(const|let|var)\s+(in|out)putSchema\b|\bexport\s*(const\s*)?\{[^{}]{0,2000}\b(in|out)putSchema\s*[,}]|\.(in|out)putSchema\s*=[^=]/;
const JS_PROPERTY =
  /(?<![.\w])(in|out)putSchema["']?\s*[:,}]|^[ \t]*(\w+ )?(?<!(const|let|var) )(in|out)putSchema\s*[=(]|\btool\s*\(\s*\{/m;
const NO_FUNCTION = String.raw`\s*(?!\s|async\b|function\b|\((?!\s*[{(])|\(\{[^{}]{0,2000}\}[,:)]|\w+\s*=>|['"\d])`;
/** It exports something that is not plainly a function. */
const JS_EXPORTS_VALUE = new RegExp(
  String.raw`\bexport\s*[*{]|\bexport\s+class\b|\bexport\s+default\b${NO_FUNCTION}|\bexport\s+const\s+\w+(:[^=\n]{0,500})?\s*=${NO_FUNCTION}|\b(export|exports(\.\w+)?)\s*=${NO_FUNCTION}|\(\s*(module\.)?exports\s*,`,
);
const FORWARDS_PACKAGE =
  /\bexport\s*\{[^{}]{0,2000}\bdefault\b[^{}]{0,2000}\}\s*from\s*['"][^.]|\bexports\s*=\s*require\(\s*['"][^.]/;

const PY_EXPORTS =
  /^(in|out)put_schema\s*[:=]|^from\s+\S+\s+import\s+(\([^)]{0,2000}|.{0,2000})\b(in|out)put_schema\b(?!\s+as\b)/m;
const PY_SIGNATURE =
  /^(?:async\s+)?def\s+execute\s*\(\s*\w+\s*(?::([^,)]{0,200}))?[^]{0,1000}?\)\s*(?:->([^:]{0,200}))?:/m;
const PY_PLAIN_TYPES = /\b(typing|dict|list|tuple|str|int|float|bool|object|None|Any|Dict|List|Mapping|Optional)\b/g;

/** `named` if the entry exports a schema by its name, and `possible` if what it exports may bring one. */
type Sign = 'named' | 'possible' | undefined;

/** For the skill in `root`, whose skill.yaml alone gives `base`. It reads only the entry. */
export function signInFolder(root: string, children: SkillFolder['children'], base: ReadManifest): Sign {
  const entry = base.manifest?.entry ?? DEFAULT_ENTRIES.find((name) => children.some((child) => child.name === name));
  if (entry === undefined) return undefined;
  let sign: Sign;
  try {
    sign = signInEntry(entry, readBounded(`${root}/${entry}`, MAX_ENTRY_BYTES, 'the limit').toString());
  } catch {
    // The builder knows more ways to name an entry.
    sign = 'possible';
  }
  return sign === 'possible' && 'input_schema' in base.lines ? undefined : sign;
}

export function signInEntry(entry: string, text: string): Sign {
  const python = entry.endsWith('.py');
  if (NAMES_SCHEMA.test(text) && (python ? PY_EXPORTS : JS_EXPORTS).test(codeOf(text))) return 'named';
  if (!python) return JS_EXPORTS_VALUE.test(text) ? 'possible' : undefined;
  const forwards = !PY_SIGNATURE.test(text) || /^from\s+\S+\s+import\s+\*/m.test(text);
  return forwards || annotatesClass(text) ? 'possible' : undefined;
}

/** For an entry whose sign is `possible`. */
export function signInFiles(entry: string, files: Files): boolean {
  const python = entry.endsWith('.py');
  const texts = [...files]
    .filter(([name]) => name === entry || (!TEST.test(name) && (python ? name.endsWith('.py') : SCRIPT.test(name))))
    .map(([, bytes]) => codeOf(bytes.toString()));
  if (python) {
    const hasModels = texts.some((text) => /\b(pydantic|sqlmodel)\b/.test(text));
    // The function has another name, so its annotations cannot be found.
    if (hasModels && !texts.some((text) => PY_SIGNATURE.test(text))) return true;
    return texts.some((text) => PY_EXPORTS.test(text) || (hasModels && annotatesClass(text)));
  }
  if (FORWARDS_PACKAGE.test(files.get(entry)?.toString() ?? '')) return true;
  return texts.some((text) => JS_EXPORTS.test(text) || JS_PROPERTY.test(text));
}

function annotatesClass(text: string): boolean {
  const [, input = '', output = ''] = PY_SIGNATURE.exec(text) ?? [];
  const names = `${input} ${output}`.replace(PY_PLAIN_TYPES, '').match(/\w+/g) ?? [];
  return names.some((name) => !text.includes(`class ${name}(TypedDict`));
}

function codeOf(text: string): string {
  return text.replace(/^\uFEFF/, '').replace(COMMENT_LINES, '');
}
