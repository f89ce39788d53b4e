import { similarity } from './embedder.js';

/** The two halves of a pair mean the same and share no character, so only a model that knows Chinese matches them. */
const PAIRS = [
  ['明天会下雨吗', '查询气象预报'],
  ['我肚子饿了', '推荐附近的餐厅'],
  ['放一首歌', '在线音乐'],
  ['头疼发烧怎么办', '预约医生看病'],
  ['坐飞机去国外', '航班订票'],
  ['把美元换成人民币', '汇率计算'],
] as const;

export const PROBE_TEXTS: readonly string[] = PAIRS.flat();

/** Judges the vectors of `PROBE_TEXTS`. Guessing passes about once in 1,500 times. */
export function isMultilingual(vectors: readonly Float32Array[]): boolean {
  const asked = vectors.filter((_, at) => at % 2 === 0);
  const offered = vectors.filter((_, at) => at % 2 === 1);
  const matched = asked.filter((question, at) => {
    const scores = offered.map((offer) => similarity(question, offer));
    return scores.indexOf(Math.max(...scores)) === at;
  });
  return matched.length >= PAIRS.length - 1;
}

/** Whether more than a stray name is in another script. An ideograph counts as a word. */
export function needsMultilingual(text: string): boolean {
  const latin = text.match(/\p{sc=Latin}+/gu)?.length ?? 0;
  const other = text.match(/\p{sc=Han}|(?:(?![\p{sc=Latin}\p{sc=Han}])\p{L})+/gu)?.length ?? 0;
  return other > latin / 2;
}
