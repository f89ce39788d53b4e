const WORDS_PER_SECOND = 4;
const PIECE_LENGTH = 2000;

interface Stats {
  characters: number;
  words: number;
  sentences: number;
  lines: number;
  reading_seconds: number;
}

export default function execute({ text }: { text: string }): Stats {
  const words = count(text, 'word', ({ isWordLike }) => isWordLike === true);
  // A line break inside a paragraph does not end a sentence.
  const unwrapped = text.replace(/(?<!\n)\r?\n(?!\r?\n)/g, ' ');
  return {
    characters: count(text, 'grapheme', () => true),
    words,
    sentences: count(unwrapped, 'sentence', ({ segment }) => segment.trim() !== ''),
    lines: text === '' ? 0 : text.replace(/\n$/, '').split('\n').length,
    reading_seconds: Math.ceil(words / WORDS_PER_SECOND),
  };
}

/** Works piece by piece, because on Node 20 each segment costs as much as the whole text that it came from. */
function count(
  text: string,
  granularity: 'grapheme' | 'word' | 'sentence',
  counts: (part: Intl.SegmentData) => boolean,
): number {
  const segmenter = new Intl.Segmenter('en', { granularity });
  let total = 0;
  for (let start = 0, length = PIECE_LENGTH; start < text.length; ) {
    const parts = [...segmenter.segment(text.slice(start, start + length))];
    // The cut may have changed the last two segments, so the next piece begins with them.
    const [next] = start + length < text.length ? parts.splice(-2) : [];
    total += parts.filter(counts).length;
    start += next?.index ?? length;
    length = parts.length === 0 ? 2 * length : PIECE_LENGTH;
  }
  return total;
}
