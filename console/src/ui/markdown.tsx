import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { type ComponentChildren, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Code } from './code.js';

/** Past this a text is shown plain: some inputs cost the parser far more than their length. */
const MAX_PARSED = 100_000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", nbsp: '\u00a0' };

/** Builds elements from the parser's tokens. No string becomes markup, so HTML in the text shows as it was typed. */
export function Markdown({ text }: { text: string }): VNode {
  const tokens = useMemo(() => parse(text), [text]);
  return tokens ? <div class="prose">{draw(tokens)}</div> : <Code text={text} />;
}

function parse(text: string): Token[] | undefined {
  try {
    return text.length > MAX_PARSED ? undefined : Lexer.lex(text.replace(/^\uFEFF/, ''));
  } catch {
    // Nesting deep enough to overflow the stack.
    return undefined;
  }
}

function draw(tokens: Token[] = []): ComponentChildren {
  return (tokens as MarkedToken[]).map(drawToken);
}

function drawToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
    case 'def':
      return null;
    case 'heading':
      return h(`h${Math.min(token.depth + 2, 6)}`, null, draw(token.tokens));
    case 'paragraph':
      return <p>{draw(token.tokens)}</p>;
    case 'blockquote':
    case 'strong':
    case 'em':
    case 'del':
      return h(token.type, null, draw(token.tokens));
    case 'br':
    case 'hr':
      return h(token.type, null);
    case 'code':
      return <Code text={token.text} />;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'list':
      return token.ordered ? <ol start={Number(token.start)}>{draw(token.items)}</ol> : <ul>{draw(token.items)}</ul>;
    case 'list_item':
      return <li>{draw(token.tokens)}</li>;
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return drawTable(token);
    case 'link':
      return drawLink(token.href, draw(token.tokens));
    case 'image':
      // Loading it would tell its host who reads the page.
      return drawLink(token.href, token.text || token.href);
    case 'text':
      return token.tokens ? draw(token.tokens) : decodeEntities(token.text);
    case 'escape':
      return token.text;
    default:
      return 'block' in token && token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function drawLink(href: string, children: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function drawTable({ header, rows }: Tokens.Table): VNode {
  const line = (tag: string, cells: Tokens.TableCell[]): VNode => (
    <tr>{cells.map(({ tokens }) => h(tag, null, draw(tokens)))}</tr>
  );
  return (
    <div class="table">
      <table>
        <thead>{line('th', header)}</thead>
        <tbody>{rows.map((cells) => line('td', cells))}</tbody>
      </table>
    </div>
  );
}

function decodeEntities(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (entity, name: string) => ENTITIES[name] ?? entity);
}
