import type { Escaping } from '../mask/escapes.js';

const REFERENCE = /&(?:#(\d{1,7})|#x([\da-f]{1,6})|([a-z]{2,6}));/iy;
/** The named ones that encoders write for the characters of a key. */
const NAMED = new Map(
  Object.entries({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", sol: '/', plus: '+', equals: '=', lowbar: '_' }),
);

export const UNFINISHED_REFERENCE = /&(?:#\d{0,7}|#x[\da-f]{0,6}|[a-z]{0,6})$/i;

/** The character references of HTML and XML. Encoders differ: Go writes `&#43;` for a plus, and Mustache `&#x2F;` for a slash. */
export const REFERENCES: Escaping = {
  mark: '&',
  read(text, at) {
    REFERENCE.lastIndex = at;
    const [whole, decimal, hex, name = ''] = REFERENCE.exec(text) ?? [];
    const code = decimal ? Number(decimal) : hex ? Number.parseInt(hex, 16) : NAMED.get(name)?.charCodeAt(0);
    return whole && code && code <= 0x10ffff ? code * 16 + whole.length : 0;
  },
};
