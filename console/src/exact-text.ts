/** Characters that draw nothing, or that reorder their neighbours, and so could make a text read as another. */
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** JSON that means the same, with every unseen character written as an escape. */
export function exactJson(value: unknown, indent = 0): string {
  return JSON.stringify(value, null, indent).replace(UNSEEN, (character) =>
    character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

/** For code under review: each unseen character becomes its name. */
export function revealUnseen(text: string): string {
  return text.replace(
    UNSEEN,
    (character) => `⟦U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟧`,
  );
}
