import { type Document, isPair, isScalar, type Scalar, visit } from 'yaml';
import type { Problem } from '../../core/problem.js';
import { quote } from './finding.js';

type Slip = Pick<Problem, 'severity' | 'message' | 'fix'> & { offset: number | undefined };

const MAX_SLIPS = 20;
/** The keys under which text is prose or data, which may well hold a `#`. */
const DATA_KEYS = new Set(
  [
    'description name title request message reply error_includes',
    'input output output_includes for_each when config secrets default enum const examples choices pattern',
    'url path query headers cookies basic_auth json form multipart body args env channel',
  ].flatMap((keys) => keys.split(' ')),
);
/** A comment has a space after its sign. `#17` and `#general` are more likely the rest of the value. */
const CUT = /[ \t]*#+[^\s#]/y;

/** Valid YAML that would silently lose part of what was typed. */
export function findSlips(document: Document, text: string): Slip[] {
  const slips: Slip[] = [];
  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key) || typeof key.value !== 'string') continue;
        const offset = key.range?.[0];
        if (seen.has(key.value)) {
          slips.push({ severity: 'error', offset, message: `${quote(key.value)} is given twice.`, fix: 'Keep one.' });
        }
        seen.add(key.value);
      }
    },
    Scalar(role, node, ancestors) {
      const slip = role === 'key' ? undefined : (cutAtComment(node, ancestors, text) ?? inexactNumber(node));
      if (slip) slips.push(slip);
    },
  });
  const errors = slips.filter(({ severity }) => severity === 'error');
  return [...errors, ...slips.filter(({ severity }) => severity !== 'error')].slice(0, MAX_SLIPS);
}

function cutAtComment({ type, range, value }: Scalar, ancestors: readonly unknown[], text: string): Slip | undefined {
  if (type !== 'PLAIN' || !range || typeof value === 'boolean') return undefined;
  CUT.lastIndex = range[1];
  const cut = CUT.exec(text)?.[0];
  if (cut === undefined || (typeof value === 'number' && !/\d$/.test(cut))) return undefined;
  const keys = ancestors.flatMap((each) => (isPair(each) && isScalar(each.key) ? [String(each.key.value)] : []));
  // What follows `properties` is a field's name, and `x-` keys hold anchors for use anywhere.
  const isData = (key: string, at: number): boolean =>
    keys[at - 1] !== 'properties' && (DATA_KEYS.has(key) || key.startsWith('x-'));
  if (!keys.some(isData)) return undefined;
  const key = keys.at(-1) as string;
  const subject = key === 'description' ? 'The description' : `The value of ${quote(key)}`;
  return {
    severity: 'warning',
    offset: range[0],
    message: `${subject} ends at "#", which starts a comment.`,
    fix: `Put the ${key === 'description' ? key : 'value'} in quotes. If a comment was meant, put a space after the "#".`,
  };
}

function inexactNumber({ value, source = '', range }: Scalar): Slip | undefined {
  if (typeof value !== 'number' || Number.isSafeInteger(value)) return undefined;
  if (Number.isFinite(value) && !/^[-+]?\d+$/.test(source)) return undefined;
  // Published schemas often bound a 64-bit integer, where rounding does no harm.
  const severity = Number.isFinite(value) ? 'warning' : 'error';
  const message = 'This number cannot be held exactly.';
  return { severity, offset: range?.[0], message, fix: 'Put it in quotes if it is an identifier.' };
}
