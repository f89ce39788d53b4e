import { createRequire } from 'node:module';
import { inexactLiteral } from './numbers.js';

type Library = typeof import('@jmespath-community/jmespath');
export type Expression = ReturnType<Library['compile']>;

export interface Hole {
  source: string;
  expression: Expression;
}

const MAX_EXPRESSION_CHARS = 2000;
const require = createRequire(import.meta.url);

/** Loaded on first use, since most projects have no workflow. */
export function jmespath(): Library {
  return require('@jmespath-community/jmespath') as Library;
}

/** Splits a string into its plain pieces and its `${…}`. Throws an error that says what is wrong with one. */
export function parseText(text: string): (string | Hole)[] {
  const pieces: (string | Hole)[] = [];
  let from = 0;
  for (let start = text.indexOf('${'); start !== -1; start = text.indexOf('${', from)) {
    if (start > from && text[start - 1] === '$') {
      pieces.push(`${text.slice(from, start)}{`);
      from = start + 2;
      continue;
    }
    const end = closingBrace(text, start + 2);
    const source = text.slice(start + 2, end).trim();
    pieces.push(text.slice(from, start), { source, expression: parseExpression(source) });
    from = end + 1;
  }
  return [...pieces, text.slice(from)].filter((piece) => piece !== '');
}

/** The expression that is the whole of a string, and so keeps its type. */
export function soleHole(pieces: readonly (string | Hole)[]): Hole | undefined {
  return pieces.length === 1 && typeof pieces[0] === 'object' ? pieces[0] : undefined;
}

export function quoteHole(source: string): string {
  return `\${${source.length > 80 ? `${source.slice(0, 80)}…` : source}}`.replace(/\s+/g, ' ');
}

function closingBrace(text: string, from: number): number {
  let depth = 0;
  let quote: string | undefined;
  for (let at = from; at < text.length; at++) {
    const char = text.charAt(at);
    if (at - from > MAX_EXPRESSION_CHARS) {
      throw new Error(`An expression may have at most ${MAX_EXPRESSION_CHARS} characters. Move the work into a skill.`);
    }
    if (quote) {
      if (char === '\\') at++;
      else if (char === quote) quote = undefined;
    } else if ('\'"`'.includes(char)) quote = char;
    else if (char === '{') depth++;
    else if (char === '}' && depth-- === 0) return at;
  }
  throw new Error(`A \${ is never closed. Add the ${quote ?? '}'}, or write $\${ for the characters themselves.`);
}

function parseExpression(source: string): Expression {
  const inexact = inexactLiteral(source);
  if (inexact) {
    throw new Error(
      `${quoteHole(source)} has an integer beyond 2^53, which would lose digits. Write it as text: '${inexact}'.`,
    );
  }
  try {
    return jmespath().compile(source);
  } catch (error) {
    const { message } = error as Error;
    const cause = error instanceof TypeError || message.includes('EOF') ? 'it ends too early' : message;
    const hint = message.includes('Number') ? ' Write a number between backticks, as in `100`.' : '';
    throw new Error(`${quoteHole(source)} is not valid JMESPath: ${cause.replace(/^Syntax error: /, '')}.${hint}`);
  }
}
