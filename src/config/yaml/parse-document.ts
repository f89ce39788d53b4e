import { Composer, type CST, type Document, Lexer, type LineCounter, Parser, YAMLParseError } from 'yaml';

export const MAX_DEPTH = 128;
export const TOO_DEEP = `it nests more than ${MAX_DEPTH} levels deep`;

/** The parser also stacks the document and the value that it is reading. */
const MAX_STACK = MAX_DEPTH + 4;
/** Each becomes an error with a stack trace, and only the first is shown. */
const MAX_STRAYS = 100;

/** As the library's own, but it stops at the first part that is far too deep, before the rest has filled the heap. */
export function parseDocument(text: string, lines: LineCounter): Document {
  // The library's own check of unique keys takes quadratic time.
  const composer = new Composer({
    uniqueKeys: false,
    stringKeys: true,
    merge: true,
    resolveKnownTags: false,
    logLevel: 'error',
  });
  const stops: YAMLParseError[] = [];
  const [first, second] = composer.compose(tokensOf(text, lines, stops), true, text.length);
  const document = first as Document;
  document.errors.push(...stops);
  if (second) {
    document.errors.push(
      new YAMLParseError([second.range[0], second.range[1]], 'MULTIPLE_DOCS', 'it holds several documents'),
    );
  }
  return document;
}

function* tokensOf(text: string, lines: LineCounter, stops: YAMLParseError[]): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let strays = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error' && ++strays === MAX_STRAYS) return;
    }
    if (parser.stack.length > MAX_STACK) {
      stops.push(new YAMLParseError([parser.offset - 1, parser.offset], 'RESOURCE_EXHAUSTION', TOO_DEEP));
      return;
    }
  }
  yield* parser.end();
}
